package testenv

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"
)

// OpenShiftCRDs returns the real CRDs of the OpenShift and OLM kinds that ownerfix reads or ships.
func OpenShiftCRDs(ctx context.Context) (crds []*apiextensionsv1.CustomResourceDefinition, _ error) {
	const config = "config/v1/zz_generated.crd-manifests/*_"
	const console = "console/v1/zz_generated.crd-manifests/*_"
	for module, patterns := range map[string][]string{
		"github.com/openshift/api": {
			config + "clusterversions-Default.crd.yaml", config + "infrastructures-Default.crd.yaml",
			config + "apiservers-Default.crd.yaml",
			config + "proxies.crd.yaml", "authorization/v1/zz_generated.crd-manifests/*_rolebindingrestrictions.crd.yaml",
			console + "consoleclidownloads.crd.yaml", console + "consolequickstarts.crd.yaml",
			console + "consoleyamlsamples.crd.yaml",
		},
		"github.com/operator-framework/api": {
			"crds/*_operatorgroups.yaml", "crds/*_clusterserviceversions.yaml", "crds/*_subscriptions.yaml",
		},
	} {
		list := exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}", module)
		list.Dir, list.Stderr = Root(), os.Stderr
		dir, err := list.Output()
		if err != nil {
			return nil, fmt.Errorf("finding %s: %w", module, err)
		}
		for _, pattern := range patterns {
			// the patterns are well formed
			files, _ := filepath.Glob(filepath.Join(strings.TrimSpace(string(dir)), pattern))
			if len(files) != 1 {
				return nil, fmt.Errorf("%s has %d files like %s; run go mod download", module, len(files), pattern)
			}
			text, err := os.ReadFile(files[0])
			if err != nil {
				return nil, err
			}
			crd := &apiextensionsv1.CustomResourceDefinition{}
			if err := yaml.Unmarshal(text, crd); err != nil {
				return nil, fmt.Errorf("%s: %w", files[0], err)
			}
			crds = append(crds, crd)
		}
	}
	return crds, nil
}

// StandInCRD is CRD for another project's kind, whose own definition no module holds.
func StandInCRD(group, kind string) *apiextensionsv1.CustomResourceDefinition {
	crd := CRD(kind)
	crd.Name, crd.Spec.Group = crd.Spec.Names.Plural+"."+group, group
	return crd
}
