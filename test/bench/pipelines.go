package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ownerfix/ownerfix/pkg/access"
	"github.com/ownerfix/ownerfix/test/testenv"
)

const (
	tasksPerProject = 5
	bindingUpdates  = 110
	betweenUpdates  = 250 * time.Millisecond
	idleFor         = 30 * time.Second
)

// measurePipelines starts a manager on a cluster whose projects each have a pipeline account bound to
// "edit", and finished task pods. An operator and the oldest task have each logged a refusal.
func measurePipelines(ctx context.Context) ([]figure, error) {
	return withRig(ctx, testenv.Options{Configure: withWatchList(false)}, func(r *rig) ([]figure, error) {
		seeder, err := r.addProjects(ctx)
		if err != nil {
			return nil, err
		}
		recent, oldest := finishedTask(seeder.pod, time.Hour), finishedTask(seeder.pod, 20*time.Hour)
		pipeline := access.Account{Namespace: project(projects - 1), Name: recent.Spec.ServiceAccountName}
		operator, log, operatorErr := r.addOperator(ctx, "operator", operatorRules)
		tenants, tenantsErr := r.addTenants(ctx, 1)
		_, buildErr := r.Build(ctx, "cmd/manager")
		if err := errors.Join(operatorErr, tenantsErr, buildErr,
			seeder.addPods(ctx, oldest, 0, 1), seeder.addPods(ctx, recent, 1, tasksPerProject),
			r.Client.Create(ctx, testenv.Object("Widget", pipeline.Namespace, "checkout")),
		); err != nil {
			return nil, err
		}
		log.Print(refusalIn(tenants[0]))
		taskLog := r.Kubelet.Log(pipeline.Namespace, podName(oldest, 0), oldest.Spec.Containers[0].Name)
		taskLog.Print(refusalIn(pipeline.Namespace))

		began := time.Now()
		manager, err := r.startManager(ctx)
		if err != nil {
			return nil, err
		}
		ready, operatorErr := time.Since(began), r.awaitGrant(ctx, operator, tenants[0])
		operatorGranted, taskErr := time.Since(began), r.awaitGrant(ctx, pipeline, pipeline.Namespace)
		taskGranted, pid := time.Since(began), manager.Process.Pid
		if err := errors.Join(operatorErr, taskErr, r.awaitAllTasksRead(ctx, oldest)); err != nil {
			return nil, err
		}
		idle, idleErr := cpuDuring(pid, func() error {
			time.Sleep(idleFor)
			return nil
		})
		updates, updatesErr := cpuDuring(pid, func() error { return r.updateUnrelatedBinding(ctx) })
		peak, peakErr := peakRSS(pid)
		readyAfter := fmt.Sprintf("ready after %.1f s", ready.Seconds())
		accounts := fmt.Sprintf("%d accounts bound to edit", projects)
		tasks := fmt.Sprintf("%d finished task pods of %d containers", projects*tasksPerProject,
			len(recent.Spec.Containers))
		return []figure{
			{"cpu_binding_updates_s", updates, 0.5, fmt.Sprintf("%d updates, %s", bindingUpdates, accounts)},
			{"cpu_idle_s", idle, 0.2, fmt.Sprintf("in %v, %s", idleFor, accounts)},
			{"operator_grant_after_start_s", operatorGranted.Seconds(), noTarget, readyAfter},
			{"oldest_task_grant_after_start_s", taskGranted.Seconds(), noTarget, tasks},
			{"rss_task_pods_mib", peak, 80, tasks},
		}, errors.Join(idleErr, updatesErr, peakErr, r.saveProfile(ctx, "heap?gc=1", "rss_task_pods_mib"))
	})
}

// finishedTask returns the pod as a pipeline's, with four steps that ended a while ago.
func finishedTask(model *corev1.Pod, ago time.Duration) *corev1.Pod {
	pod := model.DeepCopy()
	pod.GenerateName = "release-run-"
	pod.Spec.RestartPolicy, pod.Status.Phase = corev1.RestartPolicyNever, corev1.PodSucceeded
	pod.Spec.ServiceAccountName, pod.Spec.DeprecatedServiceAccount = "pipeline", "pipeline"
	const steps = 4
	pod.Spec.Containers = slices.Repeat(pod.Spec.Containers[:1], steps)
	pod.Status.ContainerStatuses = slices.Repeat(pod.Status.ContainerStatuses[:1], steps)
	for i := range steps {
		status := &pod.Status.ContainerStatuses[i]
		status.Name = fmt.Sprint("step-", i)
		status.State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{
			Reason: "Completed", FinishedAt: metav1.NewTime(time.Now().Add(-ago)),
		}}
		pod.Spec.Containers[i].Name = status.Name
	}
	return pod
}

// awaitAllTasksRead waits for the logs of the oldest pods, which are read last.
func (r *rig) awaitAllTasksRead(ctx context.Context, oldest *corev1.Pod) error {
	return awaitLong(ctx, "every task's log to be read", func(context.Context) error {
		for n := range projects {
			for _, container := range oldest.Spec.Containers {
				if r.Kubelet.Log(project(n), podName(oldest, 0), container.Name).Requests() == 0 {
					return fmt.Errorf("one in %s is not", project(n))
				}
			}
		}
		return nil
	})
}

// updateUnrelatedBinding hands a binding from one account that has no pod to the next.
func (r *rig) updateUnrelatedBinding(ctx context.Context) error {
	binding := testenv.RBAC(access.Account{Namespace: "default", Name: "guest"}, "view", "")[1].(*rbacv1.ClusterRoleBinding)
	err := r.Client.Create(ctx, binding)
	for i := 0; i < bindingUpdates && err == nil; i++ {
		binding.Subjects[0].Name = fmt.Sprint("guest-", i)
		err = r.Client.Update(ctx, binding)
		time.Sleep(betweenUpdates)
	}
	return err
}
