package testenv

import (
	"context"
	"strconv"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ownerfix/ownerfix/pkg/access"
)

// Scrape returns the manager's metrics page, as an account that may read it.
func (e *Env) Scrape(ctx context.Context, m *Manager) (page string, err error) {
	scraper := access.Account{Namespace: "default", Name: "scraper"}
	rule := rbacv1.PolicyRule{NonResourceURLs: []string{"/metrics"}, Verbs: []string{"get"}}
	objects := append(RBAC(scraper, "scraper", "", rule), ServiceAccount(scraper))
	if err := client.IgnoreAlreadyExists(Create(ctx, e.Client, objects...)); err != nil {
		return "", err
	}
	token, err := e.Token(ctx, scraper)
	if err != nil {
		return "", err
	}
	err = Await(ctx, "the metrics", func(ctx context.Context) (err error) {
		page, err = Get(ctx, "https://"+m.Metrics+"/metrics", token)
		return err
	})
	return page, err
}

// Sum adds up the samples of a metric whose labels hold all of the given texts, such as `code="200"`.
func Sum(page, metric string, labels ...string) (sum float64) {
samples:
	for line := range strings.Lines(page) {
		rest, ok := strings.CutPrefix(line, metric)
		if !ok || (rest[0] != '{' && rest[0] != ' ') {
			continue
		}
		for _, label := range labels {
			if !strings.Contains(rest, label) {
				continue samples
			}
		}
		fields := strings.Fields(rest)
		if value, err := strconv.ParseFloat(fields[len(fields)-1], 64); err == nil {
			sum += value
		}
	}
	return sum
}
