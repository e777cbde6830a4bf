package metrics

import (
	"cmp"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/attention"
)

// maxInfoSeries bounds each of the two metrics whose labels hold names, which tenants choose.
const maxInfoSeries = 500

var (
	remediationInfoDesc = prometheus.NewDesc("ownerfix_remediation_info",
		"1 for each Remediation whose operator is still blocked.",
		[]string{
			"remediation", "account", "account_namespace", "target_namespace", "group", "resource", "state", "reason",
		}, nil)
	denialInfoDesc = prometheus.NewDesc("ownerfix_denial_info", "1 for each ambiguous Denial. The resource is the child's.",
		[]string{
			"denial", "account", "account_namespace", "target_namespace", "group", "resource", "state", "variant",
		}, nil)
	omittedDesc = prometheus.NewDesc("ownerfix_info_omitted",
		"Objects that need attention but have no info series, because of the limit.",
		[]string{"kind"}, nil)
)

// infoSeries is one object's series. Its first label is the object's name.
type infoSeries struct {
	tenant  string
	created time.Time
	labels  []string
}

func collectInfo(metrics chan<- prometheus.Metric, remediations []v1alpha1.Remediation, denials []v1alpha1.Denial) {
	emitInfo(metrics, remediationInfoDesc, "Remediation", remediationSeries(remediations))
	emitInfo(metrics, denialInfoDesc, "Denial", denialSeries(denials))
}

func remediationSeries(remediations []v1alpha1.Remediation) (all []infoSeries) {
	for i := range remediations {
		r := &remediations[i]
		if cause := attention.Cause(r); cause != nil {
			account, permission := r.Spec.ServiceAccount, r.Spec.Permission
			all = append(all, infoSeries{account.Namespace, r.CreationTimestamp.Time, []string{
				r.Name, account.Name, account.Namespace, r.Spec.Namespace, permission.Group, permission.Resource,
				string(r.Status.State), cause.Reason,
			}})
		}
	}
	return all
}

func denialSeries(denials []v1alpha1.Denial) (all []infoSeries) {
	for i := range denials {
		d := &denials[i]
		if d.Status.State == v1alpha1.DenialAmbiguous {
			account, child := cmp.Or(d.Spec.ServiceAccount, &v1alpha1.ServiceAccountReference{}), d.Spec.ChildResource
			all = append(all, infoSeries{d.Labels[v1alpha1.SourceNamespaceLabel], d.CreationTimestamp.Time, []string{
				d.Name, account.Name, account.Namespace, d.Spec.Namespace, child.Group, child.Resource,
				string(d.Status.State), string(d.Spec.Variant),
			}})
		}
	}
	return all
}

func emitInfo(metrics chan<- prometheus.Metric, desc *prometheus.Desc, kind string, all []infoSeries) {
	shown := fairShare(all, maxInfoSeries)
	for _, series := range shown {
		metrics <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, 1, series.labels...)
	}
	metrics <- prometheus.MustNewConstMetric(omittedDesc, prometheus.GaugeValue, float64(len(all)-len(shown)), kind)
}

// fairShare takes each tenant's oldest series, then each one's second, and so on up to the limit. Every
// replica and scrape picks the same ones, so that an alert's timer keeps running.
func fairShare(all []infoSeries, limit int) []infoSeries {
	slices.SortFunc(all, func(a, b infoSeries) int {
		return cmp.Or(a.created.Compare(b.created), cmp.Compare(a.labels[0], b.labels[0]))
	})
	var rounds [][]infoSeries
	taken := map[string]int{}
	for _, series := range all {
		round := taken[series.tenant]
		taken[series.tenant]++
		if round == len(rounds) {
			rounds = append(rounds, nil)
		}
		rounds[round] = append(rounds[round], series)
	}
	return slices.Concat(rounds...)[:min(limit, len(all))]
}
