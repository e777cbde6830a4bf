// Package policy evaluates the RemediationPolicy.
package policy

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
)

// Validate finds the faults that the schema cannot.
func Validate(spec v1alpha1.RemediationPolicySpec) error {
	for i, rule := range spec.Rules {
		if _, err := metav1.LabelSelectorAsSelector(rule.NamespaceSelector); err != nil {
			return fmt.Errorf("spec.rules[%d].namespaceSelector: %w", i, err)
		}
	}
	return nil
}

// Mode returns the mode for an account whose namespace has the given labels.
func Mode(
	spec v1alpha1.RemediationPolicySpec, account v1alpha1.ServiceAccountReference, namespaceLabels map[string]string,
) v1alpha1.Mode {
	return settings(spec, account, namespaceLabels).Mode
}

// Restart returns the restart policy for an account whose namespace has the given labels.
func Restart(
	spec v1alpha1.RemediationPolicySpec, account v1alpha1.ServiceAccountReference, namespaceLabels map[string]string,
) v1alpha1.RestartPolicy {
	return settings(spec, account, namespaceLabels).Restart
}

// settings returns a rule that holds the account's mode and restart policy. A faulty rule may have
// been meant to restrict the account, so reaching one gives Propose and Never for what is not yet set.
func settings(
	spec v1alpha1.RemediationPolicySpec, account v1alpha1.ServiceAccountReference, namespaceLabels map[string]string,
) v1alpha1.PolicyRule {
	var found v1alpha1.PolicyRule
	fillIn := func(mode v1alpha1.Mode, restart v1alpha1.RestartPolicy) {
		found.Mode, found.Restart = cmp.Or(found.Mode, mode), cmp.Or(found.Restart, restart)
	}
	for _, rule := range spec.Rules {
		if !matches(rule.Namespaces, account.Namespace) || !matches(rule.ServiceAccounts, account.Name) {
			continue
		}
		if selector, err := metav1.LabelSelectorAsSelector(rule.NamespaceSelector); err != nil {
			fillIn(v1alpha1.ModePropose, v1alpha1.RestartNever)
		} else if rule.NamespaceSelector == nil || selector.Matches(labels.Set(namespaceLabels)) {
			fillIn(rule.Mode, rule.Restart)
		}
	}
	fillIn(spec.Mode, spec.Restart)
	fillIn(v1alpha1.ModePropose, v1alpha1.RestartNever)
	return found
}

func matches(patterns []string, name string) bool {
	return len(patterns) == 0 || slices.ContainsFunc(patterns, func(pattern string) bool {
		ok, _ := path.Match(pattern, name) // the schema admits no malformed pattern
		return ok
	})
}
