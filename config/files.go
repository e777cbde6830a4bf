// Package config embeds the manifests, so that the plugin can install and remove ownerfix without a checkout.
package config

import "embed"

// Files holds the kustomizations, laid out as in this directory.
//
//go:embed crd/*.yaml default/*.yaml grant/*.yaml manager/*.yaml rbac/*.yaml
//go:embed monitoring/*.yaml monitoring/console olm/console.yaml
var Files embed.FS
