package main

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

const (
	askEvery   = time.Second
	askTimeout = 10 * time.Second
)

// awaitAPIServer returns once the API server is ready, or ctx ends. A manager cannot be set up before that, and so
// cannot answer the liveness probe. This function answers it meanwhile, or the kubelet would restart the container.
func awaitAPIServer(ctx context.Context, cluster *rest.Config, probeAddress string) error {
	server, err := discovery.NewDiscoveryClientForConfig(cluster)
	if err != nil {
		return err
	}
	if probeAddress != "" && probeAddress != "0" {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", probeAddress)
		if err != nil {
			return fmt.Errorf("serving the probes: %w", err)
		}
		probes := &http.Server{Handler: http.HandlerFunc(aliveButNotReady), ReadHeaderTimeout: askTimeout}
		go func() { _ = probes.Serve(listener) }() // it returns an error when closed
		defer probes.Close()
		defer listener.Close() // Serve may not have taken it over yet
	}
	var lastCause string
	// This fails only when ctx ends, which the caller checks.
	_ = wait.PollUntilContextCancel(ctx, askEvery, true, func(ctx context.Context) (bool, error) {
		err := server.RESTClient().Get().AbsPath("/readyz").Timeout(askTimeout).Do(ctx).Error()
		if err != nil && err.Error() != lastCause {
			lastCause = err.Error()
			log.Log.Info("Waiting for the API server", "cause", lastCause)
		}
		return err == nil, nil
	})
	return nil
}

func aliveButNotReady(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path != "/healthz" {
		http.Error(w, "waiting for the API server", http.StatusServiceUnavailable)
	}
}
