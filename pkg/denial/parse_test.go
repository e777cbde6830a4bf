package denial_test

import (
	"encoding/json"
	"fmt"
	"html"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/denial"
)

const (
	finalizers  = "cannot set blockOwnerDeletion if an ownerReference refers to a resource you can't set finalizers on"
	deletion    = "cannot set an ownerRef on a resource you can't delete"
	unknownKind = `cannot set blockOwnerDeletion in this case because cannot find RESTMapping for APIVersion v1 Kind Widget: no matches for kind "Widget" in version "v1"`
	webRefused  = `deployments.apps "web" is forbidden: ` + finalizers + ": , <nil>"
)

func summarize(refusals []denial.Refusal) (lines []string) {
	for _, r := range refusals {
		lines = append(lines, strings.TrimSpace(fmt.Sprint(r.Variant, " ", r.Resource, " ", r.Name)))
	}
	return lines
}

func TestParseFindsTheChild(t *testing.T) {
	for line, want := range map[string][]string{
		webRefused: {"Finalizers deployments.apps web"},
		`services "a" is forbidden: ` +
			finalizers: {"Finalizers services a"},
		`services "a" is forbidden: ` + finalizers +
			": no RBAC policy matched, <nil>": {"Finalizers services a"},
		`pods "job-x7k2p" is forbidden: ` +
			finalizers: {"Finalizers pods job-x7k2p"},
		`pods "job-" is forbidden: ` +
			finalizers: {"Finalizers pods job-"},
		`pods is forbidden: ` + finalizers:           {"Finalizers pods"},
		`pods "" is forbidden: ` + finalizers:        {"Finalizers pods"},
		`pods "Unknown" is forbidden: ` + finalizers: {"Finalizers pods"},
		`secrets "login" is forbidden: ` + deletion +
			": , <nil>": {"Delete secrets login"},
		`configmaps "c" is forbidden: ` +
			unknownKind: {"UnknownOwnerKind configmaps c"},
		`roles.rbac.authorization.k8s.io "system:a" is forbidden: ` +
			finalizers: {"Finalizers roles.rbac.authorization.k8s.io system:a"},
		`services "a b; rm" is forbidden: ` +
			finalizers: {"Finalizers services"},
		`services "a" is forbidden: cannot set blockOwnerDeletion if an ownerReference r...`: {"Finalizers services a"},
		`[secrets "a" is forbidden: ` + finalizers + `, secrets "b" is forbidden: ` + deletion +
			`]`: {"Finalizers secrets a", "Delete secrets b"},
		webRefused + " " + webRefused: {
			"Finalizers deployments.apps web",
		},
		finalizers: {"Finalizers"},
		`services "a" is forbidden: User "x" cannot create resource "services"`: nil,
		"cannot set the time": nil,
		strings.Repeat("x", denial.MaxLineBytes/2) + " " + webRefused +
			strings.Repeat(" y", 100_000): {"Finalizers deployments.apps web"},
	} {
		assert.Equal(t, want, summarize(denial.Parse([]byte(line))), "%.200s", line)
	}
}

func TestParseSeesThroughAnyWrapping(t *testing.T) {
	asJSON := func(text string) string {
		encoded, err := json.Marshal(text)
		require.NoError(t, err)
		return string(encoded)
	}
	asPython := func(text string) string { return "b'" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(text) + "'" }
	status := `{"kind":"Status","message":` + asJSON(webRefused) + `,"reason":"Forbidden","code":403}`
	deep := webRefused
	for range 8 {
		deep = asJSON("error:\n" + deep)
	}
	for name, line := range map[string]string{
		"zap JSON":     `{"level":"info","msg":"Reconciler error","error":` + asJSON(webRefused) + `}`,
		"zap console":  "2026-01-02T03:04:05Z\tERROR\tReconciler error\t{\"error\": " + strconv.Quote(webRefused) + "}",
		"klog":         `E0102 03:04:05.678901       1 sync.go:1] "Failed" err=` + strconv.Quote(webRefused),
		"logrus":       "\x1b[31mERRO\x1b[0m[0001] failed \x1b[31merror\x1b[0m=" + strconv.Quote(webRefused),
		"coloured":     "\x1b[1;31m" + webRefused + "\x1b[0m",
		"colour in it": asJSON("\x1b[31m" + webRefused),
		"slog":         `time=2026-01-02T03:04:05Z level=WARN error=` + strconv.Quote("errors:\n\t* "+webRefused),
		"Java": "KubernetesClientException: Failure executing: POST at: https://k/apis/apps/v1/deployments. " +
			"Message: " + webRefused + ".",
		"Gson":   strings.NewReplacer(`'`, `\u0027`, `\"`, `\u0022`).Replace(status),
		"Python": "HTTP response body: " + asPython(status),
		"Node":   "HttpError: HTTP request failed { body: { message: `" + webRefused + "` } }",
		"Ansible": `fatal: [localhost]: FAILED! => {"msg": ` +
			asJSON("Failed to create object: "+asPython(status)) + `}`,
		"HTML":       html.EscapeString(webRefused),
		"CSV":        `"error","` + strings.ReplaceAll(webRefused, `"`, `""`) + `"`,
		"eight deep": deep,
	} {
		assert.Equal(t, []string{"Finalizers deployments.apps web"}, summarize(denial.Parse([]byte(line))), name)
	}
}

func TestParseReadsTheTail(t *testing.T) {
	const user = `: User "system:serviceaccount:shop:operator" cannot update `
	for _, tail := range []string{
		`widgets/finalizers.example.com in project "shop"`,
		`widgets.example.com/finalizers in the namespace "shop": no RBAC policy matched`,
		`resource "widgets/finalizers" in API group "example.com" in the namespace "shop"`,
	} {
		found := denial.Parse([]byte(strconv.Quote(`services "a" is forbidden: ` + finalizers + user + tail)))
		require.Len(t, found, 1, tail)
		assert.Equal(t, "system:serviceaccount:shop:operator", found[0].User, tail)
		assert.Equal(t, &v1alpha1.GroupResource{Group: "example.com", Resource: "widgets"}, found[0].Owner, tail)
		assert.Equal(t, "shop", found[0].Namespace, tail)
	}
	found := denial.Parse([]byte(`configmaps "c" is forbidden: ` + unknownKind))
	assert.Equal(t, &v1alpha1.OwnerType{APIVersion: "v1", Kind: "Widget"}, found[0].UnknownOwner)
}

func TestBaseName(t *testing.T) {
	for name, want := range map[string]string{
		"job-x7k2p": "job-", "job-": "job-", "jobx7k2p": "job", "web-admin": "web-admin", "x7k2p": "x7k2p", "": "",
	} {
		assert.Equal(t, want, denial.BaseName(name))
	}
}

// FuzzParse holds that whatever comes in, what comes out fits the API's schema and is safe to show.
func FuzzParse(f *testing.F) {
	f.Add(`{"controllerKind":"Widget","namespace":"shop","name":"a","error":` + strconv.Quote(webRefused) + `}`)
	f.Add(`syncing 'shop/a': secrets "s" is forbidden: ` + deletion + `: User "u" cannot delete secrets in project "shop"`)
	f.Add("\x1b[31mconfigmaps \\u0022c\\x22 is forbidden: " + unknownKind)
	f.Fuzz(func(t *testing.T, line string) {
		for _, refusal := range denial.Parse([]byte(line)) {
			assert.Regexp(t, `^[a-z0-9.-]{0,317}$`, refusal.Resource.String())
			hints := refusal.Hints(catalog, isNamespace)
			for _, names := range [][]string{hints.Kinds, hints.Groups, hints.Names, hints.Namespaces, hints.Qualifiers} {
				assert.LessOrEqual(t, len(names), v1alpha1.MaxHints)
				for _, name := range append(names, refusal.Name) {
					assert.Regexp(t, `^[-\w.:@]{0,253}$`, name)
				}
			}
		}
	})
}
