package hypothesis_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
)

const (
	steady = 5 * time.Second
	long   = 5 * time.Minute
)

func owners(kinds string) []string { return strings.Fields(kinds) }

func TestTransitions(t *testing.T) {
	for name, tc := range map[string]struct {
		writable string
		objects  []string
		play     func(*world)
		// want is the summary, states the children's, and trail what was created and deleted on the way.
		want, states, trail string
	}{
		"a right guess for an operator that never retries stays unconfirmed": {
			writable: "widgets gadgets", play: func(w *world) {
				w.start(write{name: "x", owners: owners("Widget"), says: "Widget"})
			},
			want: "widgets Unconfirmed", states: "Attributed", trail: "+widgets",
		},
		"so does a wrong one": {
			writable: "widgets gadgets", play: func(w *world) {
				w.start(write{name: "x", owners: owners("Gadget"), says: "Widget"})
			},
			want: "widgets Unconfirmed", states: "Attributed", trail: "+widgets",
		},
		"a disproved guess gives way to the runner-up, which steady refusals confirm by stopping": {
			writable: "widgets gadgets", objects: []string{"Gadget/x"},
			play: func(w *world) {
				w.objects = append(w.objects, "Widget/x")
				w.start(write{name: "x", owners: owners("Gadget"), says: "Widget", every: steady})
			},
			want: "gadgets Confirmed", states: "Attributed", trail: "+widgets -widgets +gadgets",
		},
		"two owners are tried together after each alone": {
			writable: "widgets gadgets",
			play: func(w *world) {
				w.start(write{name: "x", owners: owners("Widget Gadget"), says: "Widget", every: steady})
			},
			want: "gadgets Confirmed, widgets Confirmed", states: "Attributed",
			trail: "+widgets -widgets +gadgets -gadgets +widgets +gadgets",
		},
		"a handful of guesses is the end": {
			writable: "widgets gadgets gizmos doodads whatsits thingys",
			play:     func(w *world) { w.start(write{name: "x", owners: owners("Hidden"), every: steady}) },
			states:   "Ambiguous",
			trail: "+doodads -doodads +gadgets -gadgets +doodads +gadgets -doodads -gadgets +gizmos -gizmos " +
				"+thingys -thingys",
		},
		"the kind whose status is written is tried first": {
			writable: "widgets gadgets widgets/status",
			play:     func(w *world) { w.start(write{name: "x", owners: owners("Widget"), every: steady}) },
			want:     "widgets Confirmed", states: "Attributed", trail: "+widgets",
		},
		"weak evidence asks a person if the operator does not retry": {
			writable: "widgets gadgets", play: func(w *world) { w.start(write{name: "x", owners: owners("Widget")}) },
			states: "Ambiguous",
		},
		"and if the guess would be a proposal": {
			writable: "widgets gadgets", states: "Ambiguous",
			play: func(w *world) {
				w.mode = v1alpha1.ModePropose
				w.start(write{name: "x", owners: owners("Widget"), every: steady})
			},
		},
		"a candidate that adds power is never tried": {
			writable: "widgets gizmos", states: "Ambiguous",
			trail: "+gizmos -gizmos +widgets -widgets +gizmos +widgets -gizmos -widgets",
			play: func(w *world) {
				w.allow("list", "gadgets")
				w.start(write{name: "x", owners: owners("Gadget"), every: steady})
			},
		},
		"one owner explains a second child that has no clue": {
			writable: "widgets gadgets", objects: []string{"Gadget/a"},
			play: func(w *world) {
				w.start(write{name: "token", owners: owners("Gadget")})
				w.start(write{name: "a-env", owners: owners("Gadget")})
			},
			want: "gadgets Unconfirmed", states: "Attributed Attributed", trail: "+gadgets",
		},
		"but does not overrule a child's own strong evidence": {
			writable: "widgets gadgets", objects: []string{"Gadget/a", "Widget/b"},
			play: func(w *world) {
				w.start(write{name: "a-env", owners: owners("Gadget")})
				w.start(write{name: "b-env", owners: owners("Widget")})
			},
			want: "gadgets Unconfirmed, widgets Unconfirmed", states: "Attributed Attributed", trail: "+gadgets +widgets",
		},
		"a later, better explanation retires a proposal": {
			writable: "widgets widgets/status", objects: []string{"Gadget/a"},
			play: func(w *world) {
				w.mode = v1alpha1.ModePropose
				w.allow("list", "gadgets")
				w.start(write{name: "token", owners: owners("Gadget")})
				w.run(time.Minute)
				w.start(write{name: "a-env", owners: owners("Gadget")})
			},
			want: "gadgets? Unconfirmed", states: "Attributed Attributed", trail: "+widgets +gadgets -widgets",
		},
		"a proposal goes when its refusals stop with another permission": {
			writable: "widgets gadgets", objects: []string{"Gadget/a"},
			play: func(w *world) {
				w.mode = v1alpha1.ModePropose
				w.start(write{name: "token", owners: owners("Gadget"), says: "Widget", every: steady})
				w.start(write{name: "a-env", owners: owners("Gadget"), every: steady})
				w.run(time.Minute)
				w.person(v1alpha1.Approved, "Gadget", "shop")
			},
			want: "gadgets Confirmed", states: "Attributed Attributed", trail: "+widgets +gadgets -widgets",
		},
		"refusals that stop with two permissions at once confirm neither": {
			writable: "widgets gadgets", objects: []string{"Gadget/a"},
			play: func(w *world) {
				w.mode = v1alpha1.ModePropose
				w.start(write{name: "token", owners: owners("Gadget"), says: "Widget", every: steady})
				w.start(write{name: "a-env", owners: owners("Gadget"), every: steady})
				w.run(time.Minute)
				w.mode = v1alpha1.ModeApply
			},
			want: "gadgets Unconfirmed, widgets Unconfirmed", states: "Attributed Attributed", trail: "+widgets +gadgets",
		},
		"a grant that fixed one child outlives that child's Denial, whoever else disproves it": {
			writable: "widgets gadgets",
			play: func(w *world) {
				w.start(write{name: "x", owners: owners("Widget"), says: "Widget"})
				w.start(write{kind: "Service", name: "y", owners: owners("Gadget"), says: "Widget", every: steady})
				w.run(long)
				w.expire("shop-ConfigMap")
			},
			want: "gadgets Confirmed, widgets Unconfirmed", states: "Attributed", trail: "+widgets +gadgets",
		},
		"even if the Denial goes before the disproof": {
			writable: "widgets gadgets",
			play: func(w *world) {
				w.start(write{name: "x", owners: owners("Widget"), says: "Widget"})
				w.start(write{kind: "Service", name: "y", owners: owners("Gadget"), says: "Widget", every: steady})
				w.run(steady)
				w.expire("shop-ConfigMap")
			},
			want: "gadgets Confirmed, widgets Unconfirmed", states: "Attributed", trail: "+widgets +gadgets",
		},
		"a retry after the Denial has expired still disproves the guess": {
			writable: "widgets gadgets",
			play: func(w *world) {
				w.start(write{name: "x", owners: owners("Gadget"), says: "Widget"})
				w.run(time.Minute)
				w.skip(day)
				require.Empty(w.t, w.account.Denials)
				w.start(write{name: "x", owners: owners("Gadget"), says: "Widget", every: steady})
			},
			want: "gadgets Confirmed", states: "Attributed", trail: "+widgets -widgets +gadgets",
		},
		"a person's wrong choice is disproved, and stays": {
			writable: "widgets gadgets",
			play: func(w *world) {
				w.mode = v1alpha1.ModePropose
				w.start(write{name: "x", owners: owners("Gadget"), every: steady})
				w.run(time.Minute)
				w.person(v1alpha1.Approved, "Widget", "shop")
			},
			want: "widgets Disproved", states: "Ambiguous", trail: "+widgets",
		},
		"a person may choose a kind that is no candidate": {
			writable: "widgets gadgets",
			play: func(w *world) {
				w.start(write{name: "x", owners: owners("Hidden"), every: steady})
				w.run(long)
				w.trail = nil
				w.person(v1alpha1.Approved, "Hidden", "shop")
			},
			want: "hiddens Confirmed", states: "Attributed", trail: "+hiddens",
		},
		"a rejected guess is neither granted nor replaced": {
			writable: "widgets gadgets",
			play: func(w *world) {
				w.person(v1alpha1.Rejected, "Widget", "shop")
				w.start(write{name: "x", owners: owners("Widget"), says: "Widget", every: steady})
			},
			want: "widgets? Unconfirmed", states: "Attributed", trail: "+widgets",
		},
		"a rejection in one namespace narrows the grant for another": {
			writable: "widgets",
			play: func(w *world) {
				w.scope = v1alpha1.ScopeAccount
				w.person(v1alpha1.Rejected, "Widget", "lab")
				w.start(write{name: "x", owners: owners("Widget")})
			},
			want: "widgets Unconfirmed, widgets@lab? Unconfirmed", states: "Attributed", trail: "+widgets +widgets",
		},
		"and narrows one that was made before": {
			writable: "widgets",
			play: func(w *world) {
				w.scope = v1alpha1.ScopeAccount
				w.start(write{name: "x", owners: owners("Widget")})
				w.run(time.Minute)
				require.Equal(w.t, "widgets@ Unconfirmed", w.summary())
				w.person(v1alpha1.Rejected, "Widget", "lab")
			},
			want: "widgets Unconfirmed, widgets@lab? Unconfirmed", states: "Attributed",
			trail: "+widgets +widgets +widgets -widgets",
		},
		"a deleted Remediation stays away until a newer refusal": {
			writable: "widgets",
			play: func(w *world) {
				w.start(write{name: "x", owners: owners("Widget")})
				w.run(time.Minute)
				w.remove(w.account.Remediations[0].Name)
				w.run(time.Minute)
				require.Equal(w.t, "Dismissed", w.states())
				w.start(write{name: "x", owners: owners("Widget")})
			},
			want: "widgets Unconfirmed", states: "Attributed", trail: "+widgets -widgets +widgets",
		},
		"the witness confirms a proposal that it agrees with": {
			writable: "widgets gadgets",
			play: func(w *world) {
				w.mode = v1alpha1.ModePropose
				wanted := w.start(write{name: "x", owners: owners("Widget"), says: "Widget", every: steady})
				w.run(time.Minute)
				wanted.exact = true
			},
			want: "widgets? Confirmed", states: "Attributed", trail: "+widgets",
		},
		"and a granted guess, when it reports a second owner": {
			writable: "widgets gadgets",
			play: func(w *world) {
				wanted := w.start(write{name: "x", owners: owners("Widget Gadget"), says: "Widget", every: steady})
				w.run(time.Second)
				wanted.exact = true
			},
			want: "gadgets Confirmed, widgets Confirmed", states: "Attributed", trail: "+widgets +gadgets",
		},
		"and withdraws one that it does not": {
			writable: "widgets gadgets",
			play: func(w *world) {
				wanted := w.start(write{name: "x", owners: owners("Gadget"), says: "Widget", every: steady})
				w.run(time.Second)
				wanted.exact = true
			},
			want: "gadgets Confirmed", states: "Attributed", trail: "+widgets +gadgets -widgets",
		},
		"the witness has a head start": {
			writable: "widgets gadgets",
			play: func(w *world) {
				w.witness = true
				wanted := w.start(write{name: "x", owners: owners("Gadget"), says: "Widget", every: 3 * time.Second})
				w.run(time.Second)
				wanted.exact = true
			},
			want: "gadgets Confirmed", states: "Attributed", trail: "+gadgets",
		},
		"a line that gives the wrong namespace yields to the witness": {
			writable: "widgets gadgets",
			play: func(w *world) {
				w.start(write{name: "x", owners: owners("Gadget"), exact: true})
				w.start(write{namespace: "lab", name: "x", owners: owners("Gadget"), says: "Widget"})
			},
			want: "gadgets Confirmed", states: "Attributed Superseded", trail: "+gadgets",
		},
		"a lookup that failed is tried again": {
			writable: "widgets gadgets", objects: []string{"Gadget/a"},
			play: func(w *world) {
				w.lookupError = errors.New("the conversion webhook is down")
				w.start(write{name: "a-env", owners: owners("Gadget")})
				w.run(time.Minute)
				require.Equal(w.t, "Ambiguous", w.states())
				require.Contains(w.t, w.account.Denials[0].Status.NextStep, "the conversion webhook is down")
				w.lookupError = nil
			},
			want: "gadgets Unconfirmed", states: "Attributed", trail: "+gadgets",
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, tc.writable, tc.objects...)
			tc.play(w)
			w.run(long)
			assert.Equal(t, tc.want, w.summary())
			assert.Equal(t, tc.states, w.states())
			assert.ElementsMatch(t, strings.Fields(tc.trail), w.trail)
		})
	}
}

func TestOnlyALiveRefusalAfterTheSettleTimeDisproves(t *testing.T) {
	for _, tc := range []struct {
		after time.Duration
		live  bool
		want  int
	}{{timing.Settle, true, 0}, {timing.Settle + time.Second, true, 1}, {time.Hour, false, 0}} {
		w := newWorld(t, "widgets")
		refusedAgain := metav1.NewTime(w.now.Add(tc.after))
		w.start(write{name: "x", owners: owners("Hidden")})
		w.run(tc.after)
		child := &w.account.Denials[0].Spec.Children[0]
		if child.LastSeen = refusedAgain; tc.live {
			child.LastSeenLive = &refusedAgain
		}
		w.changed()
		w.run(time.Second)
		assert.Len(t, w.account.Denials[0].Status.Children[0].Disproved, tc.want, tc)
	}
}

func TestSilenceWhileTheControllerWasDownConfirmsNothing(t *testing.T) {
	w := newWorld(t, "widgets gadgets")
	w.mode = v1alpha1.ModePropose
	w.start(write{name: "x", owners: owners("Gadget"), says: "Widget", every: steady})
	w.run(time.Minute)
	w.mode = v1alpha1.ModeApply
	w.changed()
	w.run(time.Second)
	require.Equal(t, "widgets Unconfirmed", w.summary())

	w.now = w.now.Add(time.Hour)
	w.listeningSince = w.now
	assert.Empty(t, w.plan().Update, "the backlog has yet to be read")
	w.run(long)
	assert.Equal(t, []string{"+widgets", "-widgets", "+gadgets"}, w.trail)
}

func TestAChildIsPendingNotAmbiguousBetweenTrials(t *testing.T) {
	w := newWorld(t, "widgets gadgets gizmos")
	wanted := w.start(write{name: "x", owners: owners("Widget"), every: steady})
	for i := 0; !wanted.done; i++ {
		require.Less(t, i, 300)
		w.run(time.Second)
		require.NotEqual(t, "Ambiguous", w.states())
	}
}

func TestANewNameToDeleteNeedsANewApproval(t *testing.T) {
	w := newWorld(t, "widgets")
	refuse := func(name string) {
		at := metav1.NewTime(w.now)
		seen := v1alpha1.Sightings{Count: 1, FirstSeen: at, LastSeen: at}
		w.record("delete", v1alpha1.DenialSpec{
			Variant: v1alpha1.VariantDelete, ServiceAccount: &operator, Scope: v1alpha1.InNamespace, Namespace: "shop",
			ChildResource: resource("ConfigMap"), Children: []v1alpha1.Child{{Name: name, Sightings: seen}},
			Sightings: seen,
		})
		w.run(time.Second)
	}
	refuse("first")
	w.account.Remediations[0].Spec.Approval = v1alpha1.Approved
	refuse("first")
	assert.Equal(t, v1alpha1.Approved, w.account.Remediations[0].Spec.Approval)
	refuse("second")
	require.Len(t, w.account.Remediations, 1)
	assert.Equal(t, []string{"first", "second"}, w.account.Remediations[0].Spec.Permission.ResourceNames)
	assert.Empty(t, w.account.Remediations[0].Spec.Approval)
}
