// Command dashboards writes the Grafana and console dashboards from config/monitoring/panels.yaml.
package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"sigs.k8s.io/yaml"
)

const dir = "config/monitoring/"

type row struct {
	Title  string
	Panels []panel
}

type panel struct {
	Title, Kind, Unit, Label, Value, Query string
	Columns                                []string
}

// object is a piece of a dashboard, whose schemas have no Go types.
type object = map[string]any

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "dashboards:", err)
		os.Exit(1)
	}
}

func run() error {
	text, err := os.ReadFile(dir + "panels.yaml")
	if err != nil {
		return err
	}
	var rows []row
	if err := yaml.UnmarshalStrict(text, &rows); err != nil {
		return fmt.Errorf("panels.yaml: %w", err)
	}
	for _, r := range rows {
		for _, p := range r.Panels {
			if grafanaTypes[p.Kind] == "" {
				return fmt.Errorf("panels.yaml: %q has the unknown kind %q", p.Title, p.Kind)
			}
		}
	}
	return errors.Join(write("grafana", grafana(rows)), write("console", console(rows)))
}

func write(flavour string, dashboard object) error {
	dashboard["uid"], dashboard["title"], dashboard["tags"] = "ownerfix", "ownerfix", []string{"ownerfix"}
	dashboard["time"], dashboard["refresh"] = object{"from": "now-24h", "to": "now"}, "1m"
	text, err := json.MarshalIndent(dashboard, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(dir+flavour+"/ownerfix.json", append(text, '\n'), 0o644)
}

// width divides a row of twelve columns: a stat takes half as much as any other panel.
func (r row) width(p panel) int {
	weight := func(p panel) int {
		if p.Kind == "stat" {
			return 1
		}
		return 2
	}
	total := 0
	for _, other := range r.Panels {
		total += weight(other)
	}
	return 12 * weight(p) / total
}

func (p panel) unit() string { return cmp.Or(p.Unit, "short") }

func (p panel) targets(query string) []object {
	target := object{"refId": "A", "expr": query, "instant": p.Kind != "graph"}
	switch p.Kind {
	case "graph":
		target["legendFormat"] = "{{" + p.Label + "}}"
	case "table":
		target["format"] = "table"
	}
	return []object{target}
}
