package installer

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ownerfix/ownerfix/pkg/access"
	"github.com/ownerfix/ownerfix/pkg/cluster"
)

func TestAnAnswerIsForgottenWithItsPod(t *testing.T) {
	account := access.Account{Namespace: "shop", Name: "operator"}
	for name, tc := range map[string]struct {
		first          *cluster.Pod
		outdated, kept bool
	}{
		"the same pod": {first: &cluster.Pod{ObjectMeta: metav1.ObjectMeta{UID: "old"}}, kept: true},
		"a new pod":    {first: &cluster.Pod{ObjectMeta: metav1.ObjectMeta{UID: "new"}}, outdated: true},
		"no pod":       {},
	} {
		f := &Finder{known: map[access.Account]finding{account: {pod: "old"}}}
		assert.Equal(t, tc.outdated, f.isOutdated(account, func() *cluster.Pod { return tc.first }), name)
		assert.Equal(t, tc.kept, len(f.known) == 1, name)
	}
}
