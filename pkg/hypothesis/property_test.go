package hypothesis_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
)

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// disturb does one thing that an operator, a person, time or a crash might.
func disturb(w *world, random *rand.Rand) {
	kinds := strings.Fields("Widget Gadget Gizmo Note Hidden")
	switch random.IntN(10) {
	case 0, 1, 2, 3:
		name := fmt.Sprint(pick(random, "a", "b", "c"), "-", len(w.writes))
		w.start(write{
			kind: pick(random, "ConfigMap", "Service"), namespace: pick(random, "shop", "shop", "lab"), name: name,
			owners: slices.Compact([]string{pick(random, kinds...), pick(random, kinds[:2]...)}[:pick(random, 1, 1, 2)]),
			says:   pick(random, append(kinds, "", "")...), every: pick(random, 0, 7*time.Second, 20*time.Second),
			exact: random.IntN(6) == 0,
		})
	case 4:
		if len(w.account.Denials) > 0 {
			w.expire(pick(random, w.account.Denials...).Name)
		}
	case 5:
		w.person(pick(random, v1alpha1.Approved, v1alpha1.Rejected), pick(random, kinds...),
			pick(random, "shop", "lab", ""))
	case 6:
		if len(w.account.Remediations) > 0 {
			if name := pick(random, w.account.Remediations...).Name; random.IntN(2) == 0 {
				w.remove(name)
			} else {
				w.find(name).Spec.Approval = ""
				w.changed()
			}
		}
	case 7, 8:
		w.writesLeft, w.listeningSince = random.IntN(3), w.now
	case 9:
		w.skip(pick(random, time.Hour, day))
	}
}

func TestAnyOrderOfEventsEndsWell(t *testing.T) {
	for seed := range uint64(50) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 0))
			w := newWorld(t, "widgets gadgets gizmos notes", "Widget/a", "Gadget/a", "Gadget/b", "Service/c")
			w.scope = pick(random, v1alpha1.ScopeNamespace, v1alpha1.ScopeAccount)
			w.mode = pick(random, v1alpha1.ModeApply, v1alpha1.ModeApply, v1alpha1.ModePropose)
			confirmed := map[types.UID]bool{}
			w.onDelete = func(r *v1alpha1.Remediation) {
				require.False(t, confirmed[r.UID], "a confirmed grant was withdrawn")
				require.Empty(t, r.Spec.Approval, "a person's decision was withdrawn")
			}
			run := func(seconds int) {
				for range seconds {
					w.run(time.Second)
					for _, r := range w.account.Remediations {
						require.False(t, confirmed[r.UID] && r.Verdict() != v1alpha1.Confirmed, "a confirmation was lost")
						confirmed[r.UID] = r.Verdict() == v1alpha1.Confirmed
					}
				}
			}
			for range 14 {
				disturb(w, random)
				run(random.IntN(25))
			}

			run(420)
			atRest := len(w.trail)
			run(120)
			require.Empty(t, w.trail[atRest:], "it loops")
			for _, r := range w.account.Remediations {
				require.False(t, r.IsWithdrawn(), "%s was never taken back", r.Name)
				if r.IsWithdrawable() && r.Status.AllowedAt != nil {
					require.True(t, hasUndisprovedChild(w, &r),
						"%s is granted though all of its children disproved it", r.Name)
				}
			}
		})
	}
}

// hasUndisprovedChild reports whether the Remediation was made for no child, or for one that has not
// been refused since it took effect.
func hasUndisprovedChild(w *world, r *v1alpha1.Remediation) bool {
	settleEnd := r.Status.AllowedAt.Add(timing.Settle)
	children := slices.Clone(r.Status.Evidence)
	for _, d := range w.account.Denials {
		for _, f := range d.Status.Children {
			if slices.Contains(f.Remediations, v1alpha1.RemediationReference{Name: r.Name, UID: r.UID}) {
				children = append(children, v1alpha1.Evidence{ChildName: f.Child})
			}
		}
	}
	return len(children) == 0 || slices.ContainsFunc(children, func(e v1alpha1.Evidence) bool {
		wanted := w.writes[slices.IndexFunc(w.writes, func(wanted *write) bool { return wanted.name == e.ChildName })]
		// A child with two owners is refused while the other waits for a person, and that disproves nothing.
		return wanted.done || wanted.every == 0 || !wanted.next.After(settleEnd) || waitsForAnother(w, wanted)
	})
}

func waitsForAnother(w *world, wanted *write) bool {
	for _, d := range w.account.Denials {
		if f := d.Status.Finding(wanted.name); f != nil {
			return slices.ContainsFunc(f.Remediations, func(ref v1alpha1.RemediationReference) bool {
				return w.find(ref.Name).Status.AllowedAt == nil
			})
		}
	}
	return false
}
