package cli

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/explain"
	"github.com/ownerfix/ownerfix/pkg/snapshot"
)

var (
	typeAndName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9.-]*/[A-Za-z0-9][\w.:@-]*$`)
	// fileEnding keeps a mistyped path from being sent to a cluster.
	fileEnding = regexp.MustCompile(`\.(?:log|txt|ya?ml|jsonl?|t?gz|tar)$`)
)

// splitArguments tells the paths from the TYPE/NAME arguments. A file that exists wins.
func splitArguments(arguments []string) (paths, names []string) {
	for _, argument := range arguments {
		if _, err := os.Lstat(argument); err != nil && typeAndName.MatchString(argument) &&
			!fileEnding.MatchString(argument) {
			names = append(names, argument)
		} else {
			paths = append(paths, argument)
		}
	}
	return paths, names
}

// focusOn finds the named objects. For none it returns nil.
func focusOn(
	ctx context.Context, client *snapshot.Client, cluster *snapshot.Snapshot, arguments []string,
) (*explain.Focus, error) {
	if len(arguments) == 0 {
		return nil, nil
	}
	focus := &explain.Focus{}
	for _, argument := range arguments {
		typed, name, _ := strings.Cut(argument, "/")
		word, group, _ := strings.Cut(strings.ToLower(typed), ".")
		// Other operators have a kind called Remediation too.
		isRecord := slices.Contains([]string{"remediation", "denial"}, strings.TrimSuffix(word, "s"))
		if isRecord && group == "" {
			typed = word + "." + v1alpha1.GroupVersion.Group
		}
		kind, err := client.KindNamed(cluster.Kinds(), typed)
		switch {
		case err != nil && isRecord && group == "":
			return nil, fmt.Errorf("%s: ownerfix is not installed in this cluster", argument)
		case err != nil:
			return nil, fmt.Errorf("%s: no such file or directory, and %w", argument, err)
		}
		// A caller who may not read the object can still read the Events about it.
		if _, err := client.Get(ctx, kind, client.Home, name); apierrors.IsNotFound(err) && kind.Namespaced {
			return nil, fmt.Errorf("%w in namespace %s", err, client.Home)
		} else if err != nil && !apierrors.IsForbidden(err) {
			return nil, err
		}
		switch kind.GroupResource {
		case v1alpha1.GroupResource{Group: v1alpha1.GroupVersion.Group, Resource: "remediations"}:
			focus.Remediations = append(focus.Remediations, name)
		case v1alpha1.GroupResource{Group: v1alpha1.GroupVersion.Group, Resource: "denials"}:
			focus.Denials = append(focus.Denials, name)
		default:
			focus.Objects = append(focus.Objects,
				explain.Object{Kind: kind, Namespace: kind.Scope(client.Home), Name: name})
		}
	}
	return focus, nil
}
