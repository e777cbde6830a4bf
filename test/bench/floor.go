package main

import (
	"bufio"
	"context"
	"regexp"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ownerfix/ownerfix/pkg/access"
	"github.com/ownerfix/ownerfix/test/testenv"
)

// runFloor is the least that a program could do if it already knew the answer: it follows the
// account's pod and, line by line, creates a Role and binding in the namespace that the line names.
func (r *rig) runFloor(ctx context.Context, writer client.Client, account access.Account) error {
	clientset, err := kubernetes.NewForConfig(r.Config)
	if err != nil {
		return err
	}
	follow := &corev1.PodLogOptions{Follow: true}
	stream, err := clientset.CoreV1().Pods(account.Namespace).GetLogs(account.Name, follow).Stream(ctx)
	if err != nil {
		return err
	}
	defer stream.Close()
	tenant := regexp.MustCompile(`tenant-\d+`)
	rules := testenv.Rules([]string{"update"}, "widgets/finalizers.example.com")
	lines := bufio.NewScanner(stream)
	for lines.Scan() {
		grant := testenv.RBAC(account, account.Name, tenant.FindString(lines.Text()), rules...)
		if err := testenv.Create(ctx, writer, grant...); err != nil {
			return err
		}
	}
	return lines.Err()
}

// confinedWriter returns a client that may write RBAC as ownerfix may, with neither escalate nor bind.
func (r *rig) confinedWriter(ctx context.Context) (client.Client, error) {
	account := access.Account{Namespace: "default", Name: "confined-writer"}
	binding := testenv.RBAC(account, account.Name, "")[1].(*rbacv1.ClusterRoleBinding)
	binding.RoleRef.Name = "ownerfix-granter"
	if err := r.Client.Create(ctx, binding); err != nil {
		return nil, err
	}
	return r.ClientFor(account.Username())
}
