package hypothesis_test

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ownerfix/ownerfix/pkg/access"
	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/attribution"
	"github.com/ownerfix/ownerfix/pkg/denial"
	"github.com/ownerfix/ownerfix/pkg/grant"
	"github.com/ownerfix/ownerfix/pkg/hypothesis"
	"github.com/ownerfix/ownerfix/pkg/kinds"
)

const day = 24 * time.Hour

var (
	operator = access.Account{Namespace: "ops", Name: "operator"}
	timing   = hypothesis.Timing{Settle: 15 * time.Second, Batch: 30 * time.Second}
	catalog  = func() *kinds.Catalog {
		var all []kinds.Kind
		for _, name := range strings.Fields("Widget Gadget Gizmo Doodad Whatsit Thingy Note Hidden ConfigMap Service") {
			all = append(all, kinds.Kind{
				GroupResource: resource(name), Kind: name, Namespaced: true,
				Custom: name != "ConfigMap" && name != "Service", HasStatus: name != "Note" && name != "ConfigMap",
			})
		}
		return kinds.NewCatalog(all)
	}()
)

func resource(kind string) v1alpha1.GroupResource {
	return v1alpha1.GroupResource{Resource: strings.ToLower(kind) + "s"}
}

// world plays a cluster on a fake clock: an operator, the real ranking and grant.Decide, and a store.
type world struct {
	t       *testing.T
	now     time.Time
	index   *access.Index
	objects []string
	mode    v1alpha1.Mode
	scope   v1alpha1.GrantScope
	witness bool
	// listeningSince is when the controller last started.
	listeningSince time.Time
	// lookupError, if set, fails every lookup.
	lookupError error
	// writesLeft is how many writes of a plan are made before the controller crashes. Negative, all are.
	writesLeft int

	writes  []*write
	account hypothesis.Account
	// stepAt is when the step is next due.
	stepAt time.Time
	uids   int
	// trail records each Remediation that was created or deleted, as in "+widgets" and "-widgets".
	trail []string
	// onDelete sees each Remediation that the step deletes.
	onDelete func(*v1alpha1.Remediation)
}

// write is a child that the operator wants to create.
type write struct {
	kind, namespace, name string
	// owners are the true ones, and says is the kind that its log line names.
	owners []string
	says   string
	// every is the pause between attempts. Zero, there is only one.
	every time.Duration
	// exact has the witness report it.
	exact bool

	next time.Time
	done bool
}

// newWorld lets the operator write the kinds, in Apply mode. objects are as in "Widget/a".
func newWorld(t *testing.T, writable string, objects ...string) *world {
	w := &world{
		t: t, now: time.Unix(1_000_000, 0), index: access.NewIndex(), objects: objects,
		mode: v1alpha1.ModeApply, writesLeft: -1,
	}
	w.allow("get list create update", writable+" configmaps services")
	return w
}

func (w *world) allow(verbs, resources string) {
	meta := metav1.ObjectMeta{Name: verbs + resources}
	w.index.Set(&rbacv1.ClusterRole{ObjectMeta: meta, Rules: []rbacv1.PolicyRule{
		{APIGroups: []string{""}, Resources: strings.Fields(resources), Verbs: strings.Fields(verbs)},
	}})
	w.index.Set(&rbacv1.ClusterRoleBinding{
		ObjectMeta: meta, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: meta.Name},
		Subjects: []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: operator.Username()}},
	})
}

func (w *world) Kinds() *kinds.Catalog     { return catalog }
func (w *world) Access() *access.Index     { return w.index }
func (w *world) Running() []access.Account { return nil }
func (w *world) HasNamespace(string) bool  { return true }

func (w *world) StatefulSet(context.Context, string, string) (*appsv1.StatefulSet, error) {
	return nil, nil
}

func (w *world) Lookup(_ context.Context, kind kinds.Kind, _, name string) (*metav1.ObjectMeta, error) {
	if w.lookupError == nil && kind.HasStatus && slices.Contains(w.objects, kind.Kind+"/"+name) {
		return &metav1.ObjectMeta{}, nil
	}
	return nil, w.lookupError
}

// start has the operator begin on a write, by default of a ConfigMap in the namespace shop.
func (w *world) start(wanted write) *write {
	wanted.kind, wanted.namespace, wanted.next = cmp.Or(wanted.kind, "ConfigMap"), cmp.Or(wanted.namespace, "shop"), w.now
	w.writes = append(w.writes, &wanted)
	return &wanted
}

// run lets the time pass, second by second. The step runs only when something has changed or it asked to.
func (w *world) run(d time.Duration) {
	for end := w.now.Add(d); w.now.Before(end); w.now = w.now.Add(time.Second) {
		for _, wanted := range w.writes {
			w.attempt(wanted)
		}
		for round := 0; !w.stepAt.IsZero() && w.stepAt.Before(w.now.Add(time.Second)); round++ {
			require.Less(w.t, round, 50, "the step does not come to rest: %v", w.trail)
			w.stepAt = time.Time{}
			w.step()
			w.reconcile()
		}
	}
}

// skip lets a long time pass in which the operator does nothing.
func (w *world) skip(d time.Duration) {
	w.now = w.now.Add(d)
	w.run(time.Second)
}

func (w *world) changed() { w.stepAt = w.now }

func (w *world) attempt(wanted *write) {
	if wanted.done || wanted.next.IsZero() || wanted.next.After(w.now) {
		return
	}
	if wanted.next = w.now.Add(wanted.every); wanted.every == 0 {
		wanted.next = time.Time{}
	}
	at := metav1.NewTime(w.now)
	seen := v1alpha1.Sightings{Count: 1, FirstSeen: at, LastSeen: at, LastSeenLive: &at}
	child := v1alpha1.Child{
		Name: wanted.name, Source: v1alpha1.SourceLog, Sightings: seen,
		Hints: v1alpha1.Hints{Kinds: strings.Fields(wanted.says)},
	}
	for _, owner := range wanted.owners {
		child.BlockingOwners = append(child.BlockingOwners, v1alpha1.NamedOwner{GroupResource: resource(owner)})
		if !w.index.Allows(operator, access.Finalize(resource(owner), wanted.namespace)) {
			child.Owners = append(child.Owners, resource(owner))
		}
	}
	if wanted.done = len(child.Owners) == 0; wanted.done {
		return
	}
	if child.Source = v1alpha1.SourceWitness; !wanted.exact {
		child.Source, child.Owners, child.BlockingOwners = v1alpha1.SourceLog, nil, nil
	}
	w.record(wanted.namespace+"-"+wanted.kind, v1alpha1.DenialSpec{
		Variant: v1alpha1.VariantFinalizers, ServiceAccount: &operator, Scope: v1alpha1.InNamespace,
		Namespace:     wanted.namespace,
		ChildResource: resource(wanted.kind), Children: []v1alpha1.Child{child}, Sightings: seen,
	})
}

func (w *world) record(name string, spec v1alpha1.DenialSpec) {
	w.changed()
	if i := slices.IndexFunc(w.account.Denials, func(d v1alpha1.Denial) bool { return d.Name == name }); i >= 0 {
		denial.Merge(&w.account.Denials[i].Spec, &spec)
		return
	}
	w.account.Denials = append(w.account.Denials, v1alpha1.Denial{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: spec})
}

func (w *world) decide(r *v1alpha1.Remediation) grant.Decision {
	facts := grant.Facts{
		Spec: r.Spec, Mode: w.mode, Safety: grant.Assess(r.Spec, w.index.Allows(operator, grant.Equivalent(r.Spec)), false),
	}
	if r.IsWithdrawn() {
		facts.Withdrawn = r.Verdict()
	}
	facts.ReadVetoes(r.Name, slices.DeleteFunc(slices.Clone(w.account.Remediations), func(other v1alpha1.Remediation) bool {
		return other.Spec.Approval != v1alpha1.Rejected
	}))
	return grant.Decide(facts)
}

func (w *world) plan() hypothesis.Plan {
	attributor := attribution.Attributor{Cluster: w, Settle: timing.Settle, Scope: w.scope}
	judge := hypothesis.Judge{
		Timing: timing, Retention: day, Wants: attributor.Remediations,
		IsNamespaced: func(v1alpha1.GroupResource) bool { return true },
		IsAutomatic: func(spec v1alpha1.RemediationSpec) bool {
			return w.decide(&v1alpha1.Remediation{Spec: spec}).Action == grant.Ensure
		},
	}
	judge.ListeningSince = w.listeningSince
	if w.witness {
		judge.HeadStart = 5 * time.Second
	}
	given := hypothesis.Account{
		Denials:      (&v1alpha1.DenialList{Items: w.account.Denials}).DeepCopy().Items,
		Remediations: (&v1alpha1.RemediationList{Items: w.account.Remediations}).DeepCopy().Items,
		Ranked:       map[hypothesis.ChildID]v1alpha1.Finding{},
	}
	for _, q := range judge.Step(given, w.now).Questions {
		finding, err := attributor.Attribute(w.t.Context(), &q.Denial.Spec, q.Child, q.Disproved)
		require.NoError(w.t, err)
		given.Ranked[q.ID] = finding
	}
	plan := judge.Step(given, w.now)
	require.Empty(w.t, plan.Questions)
	given.Ranked = nil
	require.Equal(w.t, w.account, given, "the step changed what it was given")
	return plan
}

// step writes a plan as the controller does, but may crash part of the way.
func (w *world) step() {
	plan := w.plan()
	if plan.Again > 0 {
		w.stepAt = w.now.Add(plan.Again)
	}
	survives := func() bool {
		w.changed()
		if w.writesLeft > 0 {
			w.writesLeft--
			return true
		}
		crashes := w.writesLeft == 0
		w.writesLeft = -1
		return !crashes
	}
	for _, r := range plan.Update {
		if !survives() {
			return
		}
		*w.find(r.Name) = *r
	}
	for _, r := range plan.Create {
		if !survives() {
			return
		}
		w.store(r)
	}
	require.True(w.t, plan.NoteCreated())
	for i := range w.account.Denials {
		if d := &w.account.Denials[i]; plan.Changes(d) {
			if !survives() {
				return
			}
			d.Status = hypothesis.Summarize(d, plan.Findings[d.Name])
		}
	}
	for _, r := range plan.Delete {
		if !survives() {
			return
		}
		if w.onDelete != nil {
			w.onDelete(r)
		}
		require.Nil(w.t, r.Status.AllowedAt, "its grant must go first")
		w.remove(r.Name)
	}
	for _, d := range plan.Expired {
		w.expire(d.Name)
	}
}

func (w *world) store(r *v1alpha1.Remediation) {
	w.uids++
	r.UID, r.CreationTimestamp = types.UID(fmt.Sprint(w.uids)), metav1.NewTime(w.now)
	w.account.Remediations, w.trail = append(w.account.Remediations, *r), append(w.trail,
		"+"+r.Spec.Permission.Target().Resource)
	w.changed()
}

func (w *world) remove(name string) {
	r := w.find(name)
	role, binding := grant.Live(r)
	w.index.Remove(binding)
	w.index.Remove(role)
	w.trail = append(w.trail, "-"+r.Spec.Permission.Target().Resource)
	w.account.Remediations = slices.DeleteFunc(w.account.Remediations, func(r v1alpha1.Remediation) bool {
		return r.Name == name
	})
	w.changed()
}

func (w *world) expire(name string) {
	w.account.Denials = slices.DeleteFunc(w.account.Denials, func(d v1alpha1.Denial) bool { return d.Name == name })
	w.changed()
}

func (w *world) find(name string) *v1alpha1.Remediation {
	return &w.account.Remediations[slices.IndexFunc(w.account.Remediations, func(r v1alpha1.Remediation) bool {
		return r.Name == name
	})]
}

// reconcile does the Remediation reconciler's part.
func (w *world) reconcile() {
	for i := range w.account.Remediations {
		r := &w.account.Remediations[i]
		decision := w.decide(r)
		role, binding := grant.Live(r)
		binding.SetCreationTimestamp(metav1.NewTime(w.now))
		switch {
		case decision.Action == grant.Ensure && r.Status.AllowedAt == nil:
			w.index.Set(role)
			w.index.Set(binding)
			r.Status.AllowedAt = new(metav1.NewTime(w.now))
		case decision.Action != grant.Ensure:
			w.index.Remove(binding)
			r.Status.AllowedAt = nil
		}
		if r.Status.Condition(v1alpha1.ConditionGranted).Reason != decision.Reason {
			r.Status.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionGranted, Reason: decision.Reason}}
			w.changed()
		}
		r.Status.Evidence, _ = hypothesis.Evidence(r, w.account.Denials)
	}
}

// person sets the approval of the Remediation for a kind, which is created as the plugin would if there is none.
func (w *world) person(approval v1alpha1.Approval, kind, namespace string) {
	spec := v1alpha1.RemediationSpec{
		ServiceAccount: operator, Namespace: namespace, Permission: grant.Finalizers(resource(kind)),
	}
	name := grant.RemediationName(spec)
	if !slices.ContainsFunc(w.account.Remediations, func(r v1alpha1.Remediation) bool { return r.Name == name }) {
		w.store(grant.NewRemediation(spec, v1alpha1.Inferred))
	}
	w.find(name).Spec.Approval = approval
	w.changed()
}

// summary describes the Remediations, as in "widgets Confirmed", with "?" for one that is not granted
// and "@" for one outside the namespace shop.
func (w *world) summary() string {
	var all []string
	for _, r := range w.account.Remediations {
		text := r.Spec.Permission.Target().Resource
		if r.Spec.Namespace != "shop" {
			text += "@" + r.Spec.Namespace
		}
		if r.Status.AllowedAt == nil {
			text += "?"
		}
		all = append(all, text+" "+string(r.Verdict()))
	}
	slices.Sort(all)
	return strings.Join(all, ", ")
}

// states returns the state of every child.
func (w *world) states() string {
	var all []string
	for _, d := range w.account.Denials {
		for _, f := range d.Status.Children {
			all = append(all, string(f.State))
		}
	}
	return strings.Join(all, " ")
}
