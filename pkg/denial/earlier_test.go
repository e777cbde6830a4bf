package denial_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ownerfix/ownerfix/pkg/denial"
)

func TestHintsFromTheLinesBefore(t *testing.T) {
	for name, tc := range map[string]struct{ log, want string }{
		"nearest first":    {"kind=Widget name=a\nkind=RingCluster name=b\n", "RingCluster Widget b a"},
		"with a namespace": {"syncing Widget shop/a\n", "Widget a shop"},
		"the same request only": {
			`{"reconcileID":"1","kind":"Widget"}` + "\n" + `{"reconcileID":"12","kind":"RingCluster"}` +
				"\n" + `{"reconcileID":"1"} `,
			"Widget",
		},
		"the same thread only": {
			"[pool-1-thread-2] Widget\n[pool-1-thread-3] RingCluster\n[pool-1-thread-2] ", "Widget",
		},
		"not past another refusal": {"kind=Widget\n" + webRefused + "\nkind=RingCluster\n", "RingCluster"},
		"only a few":               {"kind=Widget\n" + strings.Repeat("working\n", 5), ""},
		"however long the log": {
			strings.Repeat("kind=RingCluster\n", 9000) + strings.Repeat("kind=Widget\n", 5), "Widget",
		},
	} {
		for seed := range uint64(20) {
			var last denial.Refusal
			scanner := denial.Scanner{MatchAfter: func(before, line []byte) { last = denial.ParseAfter(before, line)[0] }}
			require.NoError(t, scanner.Scan(choppy{strings.NewReader(tc.log + webRefused), rand.New(rand.NewPCG(seed, 0))}))
			hints := last.EarlierHints(catalog, isNamespace)
			got := strings.Join(append(append(hints.Kinds, hints.Names...), hints.MentionedNamespaces...), " ")
			assert.Equal(t, tc.want, got, name)
		}
	}
}

func TestKindsInProse(t *testing.T) {
	assert.Equal(t, []string{"RingCluster"}, hintsOf(t, "could not bring the ring cluster up: %s").Kinds)
	assert.Empty(t, hintsOf(t, "ring, cluster: %s").Kinds)
}

func TestANamespaceInAnyPunctuation(t *testing.T) {
	for _, format := range []string{
		"[shop:a] %s", "shop.a failed: %s", "a.shop failed: %s", "shop_a: %s", "[shop] [a] %s", "shop|a %s",
	} {
		hints := hintsOf(t, format)
		assert.Equal(t, []string{"shop"}, hints.MentionedNamespaces, format)
		assert.Equal(t, []string{"a"}, hints.Names, format)
		assert.Empty(t, hints.Namespaces, "a mention may be chance")
	}
	assert.Empty(t, hintsOf(t, "dial shop:hunter2@db: %s").Names)
	assert.Empty(t, hintsOf(t, "user shop:hunter2: %s").Names)
}
