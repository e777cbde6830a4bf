package main

import (
	"context"
	"errors"
	"flag"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"sigs.k8s.io/controller-runtime/pkg/leaderelection"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

// lookEvery is how often a replica that waits for the lease looks whether it has been released.
const lookEvery = 2 * time.Second

// election holds the timings of leader election.
type election struct {
	leaseDuration, renewDeadline, retryPeriod time.Duration
}

// bindFlags sets OpenShift's defaults, with which a leader outlasts a minute without an API server.
func (e *election) bindFlags(flags *flag.FlagSet) {
	flags.DurationVar(&e.leaseDuration, "leader-elect-lease-duration", 137*time.Second,
		"How long another replica waits for a leader that went without releasing its lease.")
	flags.DurationVar(&e.renewDeadline, "leader-elect-renew-deadline", 107*time.Second,
		"How long the leader keeps trying to renew its lease before it exits.")
	flags.DurationVar(&e.retryPeriod, "leader-elect-retry-period", 26*time.Second,
		"How often the leader renews its lease.")
}

func (e election) validate() error {
	if e.retryPeriod <= 0 || e.retryPeriod+e.renewDeadline > e.leaseDuration {
		return errors.New("--leader-elect-retry-period must be above zero, and together with --leader-elect-renew-deadline " +
			"at most --leader-elect-lease-duration; otherwise two replicas could lead at once")
	}
	return nil
}

// configure has a manager use the lease that it returns, which must be connected before the manager starts.
func (e election) configure(options *manager.Options) *lease {
	tick := min(lookEvery, e.retryPeriod)
	l := &lease{renewDeadline: e.renewDeadline, freshFor: e.retryPeriod - tick}
	options.LeaderElectionID, options.LeaderElectionResourceLockInterface = leaseName, l
	options.LeaseDuration, options.RenewDeadline, options.RetryPeriod = &e.leaseDuration, &e.renewDeadline, &tick
	options.LeaderElectionReleaseOnCancel = true
	return l
}

const leaseName = "ownerfix"

// lease lets the elector run often without writing often. client-go has one period both for the leader's
// renewals and for the other replicas' attempts. At 26 seconds, and with its jitter, a rollout would
// be without a leader for up to a minute after the old one released the lease.
type lease struct {
	resourcelock.Interface
	renewDeadline time.Duration
	// freshFor is how long after one renewal the next is left out.
	freshFor time.Duration
	renewed  time.Time
}

func (l *lease) connect(mgr manager.Manager, namespace string) (err error) {
	l.Interface, err = leaderelection.NewResourceLock(rest.CopyConfig(mgr.GetConfig()), mgr, leaderelection.Options{
		LeaderElection: true, LeaderElectionID: leaseName, LeaderElectionNamespace: namespace, RenewDeadline: l.renewDeadline,
	})
	return err
}

// Update leaves out a renewal while the last is fresh. The leader still gives up within the retry period
// and the renew deadline of its last write, and so before anyone else may take the lease.
func (l *lease) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	now := time.Now()
	if record.HolderIdentity == l.Identity() && now.Sub(l.renewed) < l.freshFor {
		return nil
	}
	err := l.Interface.Update(ctx, record)
	if err == nil {
		l.renewed = now
	}
	return err
}
