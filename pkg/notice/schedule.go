package notice

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

const (
	// renewEvery is half of an Event's life on plain Kubernetes.
	renewEvery = 30 * time.Minute
	// longestEventLife is OpenShift's. An older Event is gone, and needs no withdrawal.
	longestEventLife = 3 * time.Hour
)

// Wanted is what teams are to be told about one Remediation or Denial.
type Wanted struct {
	// Notices has at most one for each object.
	Notices []Notice
	// KeepAlive renews their Events before they expire. Without it, a notice is written only to correct another.
	KeepAlive bool
}

// Written holds the notice that each object last got about one Remediation or Denial.
type Written map[corev1.ObjectReference]write

type write struct {
	notice Notice
	at     time.Time
	count  int
}

// Due returns the notices to write now, among them the withdrawals of those that are no longer wanted. It
// forgets the unwanted ones whose Events have expired.
func (w Written) Due(wanted Wanted, now time.Time) (due []Notice) {
	isWanted := map[corev1.ObjectReference]bool{}
	for _, n := range wanted.Notices {
		isWanted[n.Regarding] = true
		last, wasWritten := w[n.Regarding]
		if (wasWritten && last.notice != n) || (wanted.KeepAlive && now.Sub(last.at) >= renewEvery) {
			due = append(due, n)
		}
	}
	for object, last := range w {
		switch {
		case isWanted[object]:
		case now.Sub(last.at) < longestEventLife:
			due = append(due, last.notice.withdrawal())
		default:
			delete(w, object)
		}
	}
	slices.SortFunc(due, compare)
	return due
}

// Count returns how many times in a row the notice has been written.
func (w Written) Count(n Notice) int {
	if last := w[n.Regarding]; last.notice == n {
		return last.count
	}
	return 0
}

// Add notes that the notice has just been written.
func (w Written) Add(n Notice, now time.Time) {
	if n.Reason == Withdrawn {
		delete(w, n.Regarding)
		return
	}
	w[n.Regarding] = write{n, now, w.Count(n) + 1}
}

// UntilRenewal returns how long it is until the first notice is due again, or zero if none will be.
func (w Written) UntilRenewal(wanted Wanted, now time.Time) (wait time.Duration) {
	if !wanted.KeepAlive {
		return 0
	}
	for _, last := range w {
		if left := max(last.at.Add(renewEvery).Sub(now), time.Second); wait == 0 || left < wait {
			wait = left
		}
	}
	return wait
}
