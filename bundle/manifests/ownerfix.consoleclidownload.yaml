apiVersion: console.openshift.io/v1
kind: ConsoleCLIDownload
metadata:
  name: ownerfix
spec:
  description: |
    The ownerfix plugin finishes the install, shows which operators are blocked, and approves their permissions.
    Unpack the archive for your system, and put `kubectl-ownerfix` on your PATH.
  displayName: oc ownerfix
  links:
  - href: https://github.com/ownerfix/ownerfix/releases
    text: Download the plugin for Linux, macOS or Windows
