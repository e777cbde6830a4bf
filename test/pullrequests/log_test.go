package pullrequests

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ownerfix/ownerfix/pkg/gitops/forge"
)

// logsOnce makes two passes with a restart between them, which together must log this one line.
func (b *bench) logsOnce(message, resource, namespace, reason string) {
	b.t.Helper()
	b.logged = nil
	b.sync()
	b.restart()
	b.sync()
	require.Len(b.t, b.logged, 1)
	var line struct{ Msg, Account, Permission, Namespace, Reason string }
	require.NoError(b.t, json.Unmarshal([]byte(b.logged[0]), &line))
	assert.Equal(b.t, []string{message, b.account.String(), "update " + resource + ".example.com/finalizers", namespace},
		[]string{line.Msg, line.Account, line.Permission, line.Namespace})
	assert.Contains(b.t, line.Reason, reason)
}

func TestEachDecisionIsLoggedOnce(t *testing.T) {
	t.Parallel()
	b := newBench(t, newRepo(t))
	b.spec.MaxOpen = 1
	b.need("widgets", "east")
	b.logsOnce("Opened a pull request", "widgets", "east", "lacks the permission")
	assert.Contains(t, b.logged[0], b.pulls(forge.Open)[0].URL)
	b.need("widgets", "west")
	b.logsOnce("Updated a pull request", "widgets", "east,west", "namespaces or names")

	gadgets := b.need("gadgets", "east")
	b.logsOnce("Postponed a pull request", "gadgets", "east", "limit of 1")
	b.remove(gadgets)
	b.Approve(1)
	north := b.need("widgets", "north")
	b.logsOnce("Postponed a pull request", "widgets", "north", "It is approved")
	b.remove(north)

	b.Merge(1)
	b.logsOnce("The repository has the permission", "widgets", "east,west", "It was merged")
	b.wait(2 * time.Hour)
	b.logsOnce("A merged permission has not reached the cluster", "widgets", "east,west", "Likely causes")

	b.need("gizmos", "east")
	b.sync()
	b.Edit(2, "No", forge.Closed)
	b.logsOnce("A person declined a pull request", "gizmos", "east", "closed it unmerged")

	notes := b.need("notes", "east")
	b.sync()
	b.remove(notes)
	b.logsOnce("Closed a pull request", "notes", "east", "Its Remediation is gone")
}

func TestTheLogHasTheWholeNameThatATitleCutsShort(t *testing.T) {
	t.Parallel()
	b := newBench(t, newRepo(t))
	b.account.Name = strings.Repeat("a", 200)
	b.need("widgets", "east")
	b.logsOnce("Opened a pull request", "widgets", "east", "lacks the permission")
}
