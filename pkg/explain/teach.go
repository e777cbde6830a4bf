package explain

import (
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ownerfix/ownerfix/pkg/denial"
	"github.com/ownerfix/ownerfix/pkg/kinds"
	"github.com/ownerfix/ownerfix/pkg/snapshot"
)

const label = `[a-z0-9](?:[-a-z0-9]{0,61}[a-z0-9])?`

var (
	// afterNamespace matches what follows the word where a text calls something a namespace.
	afterNamespace = regexp.MustCompile(`^(?:s/|["']?\s*[:=]\s*["']?| ["'])(` + label + `)(?:[^\w.-]|$)`)
	inNamespace    = regexp.MustCompile(`^ (` + label + `)(?:[^\w-]|$)`)
	pair           = regexp.MustCompile(`^(` + label + `)/([a-z0-9][-a-z0-9.]+[a-z0-9])\.?$`)

	statedGroup = regexp.MustCompile(`(?i:group)["']?\s*[:=]\s*["']?([a-z0-9-]+(?:\.[a-z0-9-]+)+)`)
	statedKind  = regexp.MustCompile(`(?i:kind)["']?\s*[:=]\s*["']?([A-Z][A-Za-z0-9]*)`)
	statedGVK   = regexp.MustCompile(`(` + apiGroup + `)/v\w+["']?,\s*["']?` + statedKind.String())
)

// Teach tells a builder of the namespaces and kinds that the sightings speak of. A cluster has
// them all, but files hold only some, and attribution ignores those that it does not know.
func (s *Sightings) Teach(b *snapshot.Builder) {
	for _, sighting := range s.all {
		b.AddResource(sighting.Resource)
		if sighting.Owner != nil {
			b.AddResource(*sighting.Owner)
		}
		for _, ref := range sighting.Blocking {
			b.AddKind(schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind))
		}
		if about := sighting.Regarding; about != nil {
			b.AddKind(about.GroupVersionKind())
			b.AddNamespace(about.Namespace)
		}
		if gk, ok := kindIn(sighting.Context); ok {
			b.AddKind(gk.WithVersion(""))
		}
		for _, namespace := range append(namespacesIn(sighting.Refusal), sighting.Namespace) {
			b.AddNamespace(namespace)
		}
	}
}

// namespacesIn returns the words that the text leaves no doubt are namespaces.
func namespacesIn(refusal denial.Refusal) []string {
	var found []string
	add := func(namespace string) {
		if !slices.Contains(found, namespace) {
			found = append(found, strings.Clone(namespace))
		}
	}
	for text := refusal.Context; ; {
		before, after, ok := strings.Cut(text, "amespace")
		if !ok {
			break
		}
		if m := afterNamespace.FindStringSubmatch(after); m != nil {
			add(m[1])
		} else if m := inNamespace.FindStringSubmatch(after); m != nil && strings.HasSuffix(before, " in n") {
			add(m[1])
		}
		text = after
	}
	// Paths and versions look like "namespace/name" too, but no child is named after them.
	for word := range strings.FieldsFuncSeq(refusal.Context, func(r rune) bool {
		return strings.ContainsRune(` "'=,:()[]{}`, r)
	}) {
		if strings.Count(word, "/") != 1 {
			continue
		}
		if m := pair.FindStringSubmatch(word); m != nil && strings.Contains(refusal.Name, m[2]) &&
			len(kinds.BuiltIn().Spelled(m[1])) == 0 {
			add(m[1])
		}
	}
	return found
}

// kindIn returns the kind that a text gives with its group, as controller frameworks log it.
func kindIn(text string) (schema.GroupKind, bool) {
	if m := statedGVK.FindStringSubmatch(text); m != nil {
		return schema.GroupKind{Group: m[1], Kind: m[2]}, true
	}
	group, kind := statedGroup.FindStringSubmatch(text), statedKind.FindStringSubmatch(text)
	if group == nil || kind == nil || kind[1] == "Status" {
		return schema.GroupKind{}, false
	}
	return schema.GroupKind{Group: group[1], Kind: kind[1]}, true
}
