package explain

import (
	"slices"
	"strings"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/kinds"
	"github.com/ownerfix/ownerfix/pkg/notice"
	"github.com/ownerfix/ownerfix/pkg/snapshot"
)

// Focus narrows an explanation to what the caller named. A nil Focus includes everything.
type Focus struct {
	// Remediations and Denials are the names of stored ones.
	Remediations, Denials []string
	Objects               []Object
}

// Object is one that is stuck: an owner, or a child that cannot be changed.
type Object struct {
	Kind            kinds.Kind
	Namespace, Name string
}

func (f *Focus) includesDenial(name string) bool { return f != nil && slices.Contains(f.Denials, name) }

// isIn reports whether the object could have to do with a child in the namespace, which may be unknown.
func (o Object) isIn(namespace string) bool {
	return o.Namespace == "" || namespace == "" || o.Namespace == namespace
}

// isNamedBy reports whether the object is the child, or the child or its text has the object's name.
func (o Object) isNamedBy(child *v1alpha1.Child) bool { return isNamedAfter(child, o.Name) }

// includesCase takes a case whose owner is, or may be, of an object's kind, and one whose text names the object.
func (f *Focus) includesCase(c *childCase) bool {
	finding := &c.finding
	if f == nil || (c.stored != nil && f.includesDenial(c.stored.name)) {
		return true
	}
	return slices.ContainsFunc(f.Objects, func(o Object) bool {
		// One object of a kind is stuck for the same reason as the next.
		isOwnerKind := slices.Contains(finding.Owners, o.Kind.GroupResource) ||
			(len(finding.Owners) == 0 && slices.ContainsFunc(finding.Candidates, func(candidate v1alpha1.Candidate) bool {
				return candidate.GroupResource == o.Kind.GroupResource && candidate.Strength != ""
			}))
		return o.isIn(finding.Namespace) && (isOwnerKind || o.isNamedBy(&c.spec.Children[0]))
	})
}

func (f *Focus) includesSighting(cluster *snapshot.Snapshot, s Sighting) bool {
	if f == nil {
		return true
	}
	child := &v1alpha1.Child{Name: s.Name, Hints: s.Hints(cluster.Kinds(), cluster.HasNamespace).Hints}
	return slices.ContainsFunc(f.Objects, func(o Object) bool {
		return o.isIn(s.childNamespace()) && (o.isNamedBy(child) || (s.Regarding != nil && s.Regarding.Name == o.Name))
	})
}

func (f *Focus) includesNotice(n notice.Notice) bool {
	if f == nil {
		return true
	}
	resource, name, _ := strings.Cut(n.Subject, "/")
	if (strings.HasPrefix(resource, "remediations") && slices.Contains(f.Remediations, name)) ||
		(strings.HasPrefix(resource, "denials") && f.includesDenial(name)) {
		return true
	}
	return slices.ContainsFunc(f.Objects, func(o Object) bool {
		isOwnerKind := strings.Contains(n.Permission, " "+o.Kind.String()+"/")
		return o.isIn(n.Regarding.Namespace) && (isOwnerKind || o.isNamedBy(&v1alpha1.Child{Name: n.Regarding.Name}))
	})
}
