package openshift

import (
	configv1 "github.com/openshift/api/config/v1"
	"golang.org/x/net/http/httpproxy"
)

// Proxy returns the proxy for connections to Git. The environment's variables come first, since OLM v0 sets them and
// an admin can override them in the Subscription. OLM v1 and kustomize set none; then the cluster's Proxy is used.
func (p *Platform) Proxy() httpproxy.Config {
	proxy, _ := named[*configv1.Proxy](&p.proxies, "cluster")
	return *proxyConfig(httpproxy.FromEnvironment(), proxy)
}

func proxyConfig(environment *httpproxy.Config, proxy *configv1.Proxy) *httpproxy.Config {
	if proxy == nil || environment.HTTPProxy != "" || environment.HTTPSProxy != "" {
		return environment
	}
	// The status, unlike the spec, has been validated and lists the cluster's own networks.
	return &httpproxy.Config{
		HTTPProxy: proxy.Status.HTTPProxy, HTTPSProxy: proxy.Status.HTTPSProxy,
		NoProxy: proxy.Status.NoProxy + "," + environment.NoProxy,
	}
}
