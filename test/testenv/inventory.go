package testenv

import (
	"slices"
	"strings"
)

// OwnerfixObjects lists every object, of any kind but Events, that has ownerfix in its name or namespace, as in
// "Lease operators ownerfix". kubectl runs that program as an admin.
func OwnerfixObjects(kubectl func(args ...string) string) (found []string) {
	kinds := slices.DeleteFunc(strings.Fields(kubectl("api-resources", "--verbs=list,delete", "-o", "name")),
		func(kind string) bool { return strings.HasPrefix(kind, "events") })
	for line := range strings.Lines(kubectl("get", strings.Join(kinds, ","), "-A", "--no-headers",
		"-o", "custom-columns=:.kind,:.metadata.namespace,:.metadata.name")) {
		if strings.Contains(line, "ownerfix") {
			found = append(found, strings.Join(strings.Fields(line), " "))
		}
	}
	return found
}
