package access

import (
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
)

// ValidAccount reports whether a cluster could hold the account.
func ValidAccount(account Account) bool {
	return len(validation.IsDNS1123Label(account.Namespace)) == 0 && len(validation.IsDNS1123Subdomain(account.Name)) == 0
}

// AccountOfUser returns the account that a user name stands for, if it is a ServiceAccount's.
func AccountOfUser(username string) (Account, bool) {
	namespace, name, err := serviceaccount.SplitUsername(username)
	return Account{Namespace: namespace, Name: name}, err == nil
}
