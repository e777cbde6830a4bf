package main

import (
	"fmt"
	"regexp"
	"strings"
)

var grafanaTypes = map[string]string{"stat": "stat", "graph": "timeseries", "table": "table"}

func grafana(rows []row) object {
	const height = 8
	var panels []object
	for i, r := range rows {
		x, y := 0, i*(height+1)
		panels = append(panels, object{
			"id": len(panels) + 1, "type": "row", "title": r.Title, "gridPos": object{"x": 0, "y": y, "w": 24, "h": 1},
		})
		for _, p := range r.Panels {
			width := 2 * r.width(p)
			drawn := object{
				"id": len(panels) + 1, "type": grafanaTypes[p.Kind], "title": p.Title,
				"targets":     p.targets(inCluster(p.Query)),
				"datasource":  object{"type": "prometheus", "uid": "${datasource}"},
				"gridPos":     object{"x": x, "y": y + 1, "w": width, "h": height},
				"fieldConfig": object{"defaults": object{"unit": p.unit(), "min": 0}},
			}
			switch p.Kind {
			case "stat":
				drawn["options"] = object{"colorMode": "none", "graphMode": "none"}
			case "table":
				order := object{"Value": len(p.Columns)}
				for i, column := range p.Columns {
					order[column] = i
				}
				drawn["transformations"] = []object{{"id": "organize", "options": object{
					"indexByName": order, "excludeByName": object{"Time": true, "Value": p.Value == ""},
					"renameByName": object{"Value": p.Value},
				}}}
			}
			panels, x = append(panels, drawn), x+width
		}
	}
	return object{"schemaVersion": 39, "panels": panels, "templating": object{"list": []object{
		{"name": "datasource", "label": "Data source", "type": "datasource", "query": "prometheus"},
		{
			"name": "cluster", "label": "Cluster", "type": "query", "refresh": 2, "sort": 1,
			"datasource": object{"type": "prometheus", "uid": "${datasource}"},
			"query":      `label_values(up{job="ownerfix-metrics"}, cluster)`,
		},
	}}}
}

// selector is a metric's name, with the brace that opens its labels if it has any.
var selector = regexp.MustCompile(`\b(up|(ownerfix|controller_runtime|process)_\w+)\b\{?`)

// inCluster confines a query to the chosen cluster. Where series have no such label the variable is
// empty, which matches them.
func inCluster(query string) string {
	return selector.ReplaceAllStringFunc(query, func(name string) string {
		if strings.HasSuffix(name, "{") {
			return name + `cluster="$cluster", `
		}
		return name + `{cluster="$cluster"}`
	})
}

// console uses Grafana's old schema. The OpenShift console silently draws nothing for a newer panel
// type, takes widths from span alone, and shows an error for a named data source.
func console(rows []row) object {
	var drawnRows []object
	id := 0
	for _, r := range rows {
		var panels []object
		for _, p := range r.Panels {
			id++
			drawn := object{"id": id, "type": p.Kind, "title": p.Title, "span": r.width(p), "targets": p.targets(p.Query)}
			switch p.Kind {
			case "stat":
				drawn["type"], drawn["format"], drawn["decimals"] = "singlestat", p.unit(), 0
			case "graph":
				drawn["legend"], drawn["yaxes"] = object{"show": true}, []object{{"format": p.unit()}}
			case "table":
				drawn["styles"], drawn["targets"] = consoleColumns(p), p.targets(withRowKey(p))
			}
			panels = append(panels, drawn)
		}
		drawnRows = append(drawnRows, object{"title": r.Title, "showTitle": true, "panels": panels})
	}
	return object{"schemaVersion": 14, "rows": drawnRows, "templating": object{"list": []object{}}}
}

func consoleColumns(p panel) (styles []object) {
	for _, column := range p.Columns {
		styles = append(styles, object{"pattern": column, "alias": column, "type": "string"})
	}
	if p.Value != "" {
		styles = append(styles,
			object{"pattern": "Value #A", "alias": p.Value, "type": "number", "unit": p.unit(), "decimals": 0})
	}
	return styles
}

// withRowKey adds a label that sorts first and differs for each row. Older consoles merge the rows
// that share their first label.
func withRowKey(p panel) string {
	return fmt.Sprintf(`label_join(%s, "a_row", " ", "%s")`, p.Query, strings.Join(p.Columns, `", "`))
}
