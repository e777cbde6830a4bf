package admin

import "testing"

func TestDayTwo(t *testing.T) {
	install(t)
	startManager(t)
	bind(t, "dana", "ownerfix-approver")
	bind(t, "vic", "ownerfix-viewer")

	for name, test := range map[string]func(*testing.T){
		"a decision is recorded and audited": testDecisionIsRecorded,
		"another's name is refused":          testAnothersNameIsRefused,
		"a plain patch is not recorded":      testPlainPatch,
		"a viewer cannot decide":             testViewerCannotDecide,
		"status names who is blocked":        testStatus,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t)
		})
	}
}
