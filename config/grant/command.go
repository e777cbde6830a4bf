// Package grant embeds the fence and the permission to write RBAC, for the installs that came without them.
package grant

import (
	_ "embed" // for the manifests
	"fmt"
	"strings"
)

var (
	//go:embed fence.yaml
	fence string
	//go:embed decisions.yaml
	decisions string
	//go:embed permission.yaml
	permission string
)

// Command returns the shell command that lets the ownerfix in the namespace make grants. It needs only
// oc. The permission follows only if the fence is accepted, and after the second that API servers take
// to load a policy.
func Command(namespace string) string {
	const subject = "- kind: ServiceAccount\n"
	bound := strings.Replace(permission, subject, fmt.Sprintf("%s  namespace: %q\n", subject, namespace), 1)
	return "oc apply -f - <<'FENCE' && sleep 3 && oc apply -f - <<'PERMISSION'\n" + fence + "---\n" + decisions +
		"FENCE\n" + bound + "PERMISSION\n"
}
