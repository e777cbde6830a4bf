package metrics

import (
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
)

var (
	pullRequestsDesc = prometheus.NewDesc("ownerfix_pull_requests",
		"Pull requests of the stored Remediations by state: Pending, Open, Merged, Declined or Withdrawn.", []string{"state"}, nil)
	notAppliedDesc = prometheus.NewDesc("ownerfix_pull_requests_not_applied",
		"Merged pull requests that have not reached the cluster in an hour.", nil, nil)
	gitFailingDesc = prometheus.NewDesc("ownerfix_git_failing",
		"1 while the policy's GitReady condition is false, else 0.", nil, nil)
)

func collectGit(metrics chan<- prometheus.Metric, remediations []v1alpha1.Remediation, policy *v1alpha1.RemediationPolicy) {
	// The Remediations of one account and permission share a pull request.
	type identity struct{ account, permission, url, state string }
	seen, notApplied := map[identity]bool{}, map[identity]bool{}
	counts := map[v1alpha1.PullRequestState]float64{}
	for i := range remediations {
		spec, status := &remediations[i].Spec, remediations[i].Status.PullRequest
		if status == nil {
			continue
		}
		id := identity{spec.ServiceAccount.String(), spec.Permission.String(), status.URL, string(status.State)}
		if status.Reason == v1alpha1.ReasonNotApplied {
			notApplied[id] = true
		}
		if !seen[id] {
			seen[id] = true
			counts[status.State]++
		}
	}
	for _, state := range v1alpha1.PullRequestStates {
		metrics <- prometheus.MustNewConstMetric(pullRequestsDesc, prometheus.GaugeValue, counts[state], string(state))
	}
	metrics <- prometheus.MustNewConstMetric(notAppliedDesc, prometheus.GaugeValue, float64(len(notApplied)))

	var failing float64
	if meta.IsStatusConditionFalse(policy.Status.Conditions, v1alpha1.ConditionGitReady) {
		failing = 1
	}
	metrics <- prometheus.MustNewConstMetric(gitFailingDesc, prometheus.GaugeValue, failing)
}
