package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ownerfix/ownerfix/test/testenv"
)

const (
	awayFor = time.Minute
	// crashBackoff is the kubelet's first pause before it restarts a container.
	crashBackoff = 10 * time.Second
)

// measureOutage stops the API server for a minute, and restarts the manager whenever a kubelet would.
func measureOutage(ctx context.Context) ([]figure, error) {
	return withRig(ctx, testenv.Options{}, func(r *rig) ([]figure, error) {
		operator, log, operatorErr := r.addOperator(ctx, "operator", operatorRules)
		tenants, tenantsErr := r.addTenants(ctx, 1)
		options, optionsErr := r.shippedOptions(ctx)
		manager, managerErr := r.StartManager(ctx, options)
		if err := errors.Join(operatorErr, tenantsErr, optionsErr, managerErr); err != nil {
			return nil, err
		}
		if err := errors.Join(awaitFollowers(ctx, log), r.ControlPlane.APIServer.Stop()); err != nil {
			return nil, err
		}
		log.Print(refusalIn(tenants[0]))
		var recovery time.Duration
		recovered := make(chan error, 1)
		time.AfterFunc(awayFor, func() {
			err := r.ControlPlane.APIServer.Start()
			back := time.Now()
			err = errors.Join(err, r.awaitGrant(ctx, operator, tenants[0]))
			recovery = time.Since(back)
			recovered <- err
		})
		for restarts := 0.0; ; {
			select {
			case err := <-recovered:
				return []figure{
					{"restarts_in_outage", restarts, 0, fmt.Sprintf("the API server is away for %v", awayFor)},
					{"grant_after_outage_s", recovery.Seconds(), noTarget, "for a refusal logged during it"},
				}, err
			case <-time.After(time.Second):
			}
			if _, err := testenv.Get(ctx, "http://"+manager.Probes+"/healthz", ""); err != nil {
				restarts++
				manager.Kill()
				time.Sleep(crashBackoff)
				if manager, err = r.LaunchManager(ctx, options); err != nil {
					return nil, errors.Join(err, <-recovered)
				}
			}
		}
	})
}
