package admin

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ownerfix/ownerfix/test/testenv"
)

func TestDayTwo(t *testing.T) {
	kubectl(t, "apply", "--server-side", "-k", testenv.Root()+"/config/default")
	testenv.Eventually(t, func(t *assert.CollectT) { kubectl(t, "get", "ofr,ofd,ofp") })
	startManager(t)
	bind(t, "dana", "ownerfix-approver")
	bind(t, "vic", "ownerfix-viewer")

	for name, test := range map[string]func(*testing.T){
		"a decision is recorded and audited": testDecisionIsRecorded,
		"another's name is refused":          testAnothersNameIsRefused,
		"a plain patch is not recorded":      testPlainPatch,
		"a viewer cannot decide":             testViewerCannotDecide,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t)
		})
	}
}
