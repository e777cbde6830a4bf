package attribution

import (
	"strings"

	"github.com/ownerfix/ownerfix/pkg/access"
)

// BuiltInReporter returns the account of the built-in controller behind an Event, and the kind that
// it reports on. Printed Events lack either their reporter or their kind, so one may be empty.
func BuiltInReporter(reporter, kind string) (access.Account, string, bool) {
	for key, account := range builtInReporters {
		if (reporter != "" || kind != "") && (reporter == "" || reporter == key[0]) &&
			(kind == "" || strings.EqualFold(kind, key[1])) {
			return account, key[1], true
		}
	}
	return access.Account{}, "", false
}
