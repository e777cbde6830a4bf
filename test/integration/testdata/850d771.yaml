# What the manager of 850d771 stored, read back from the API server. It stands for users' clusters: never update it.
apiVersion: ownerfix.io/v1alpha1
kind: RemediationPolicy
metadata:
  creationTimestamp: '2026-12-26T13:08:46Z'
  name: cluster
  uid: c415b4b2-9d3c-46bc-8a83-6529228bd3a0
spec:
  mode: Apply
  rules:
  - mode: Propose
    namespaceSelector:
      matchLabels:
        mode: Propose
  - mode: Ignore
    namespaceSelector:
      matchLabels:
        mode: Ignore
  scope: Namespace
status:
  conditions:
  - lastTransitionTime: '2026-12-26T13:09:08Z'
    message: ownerfix may write grants.
    observedGeneration: 1
    reason: Permitted
    status: 'True'
    type: CanGrant
  - lastTransitionTime: '2026-12-26T13:09:08Z'
    message: The policy is in force.
    observedGeneration: 1
    reason: Valid
    status: 'True'
    type: Ready
---
apiVersion: v1
kind: ServiceAccount
metadata:
  creationTimestamp: '2026-12-26T13:09:11Z'
  name: operator
  namespace: stored-ambiguous
  uid: 0e06ae64-ad06-44d1-8035-11968f0ee92d
---
apiVersion: v1
kind: ServiceAccount
metadata:
  creationTimestamp: '2026-12-26T13:09:09Z'
  name: operator
  namespace: stored-approved
  uid: 3ef188c5-b288-45b7-87cf-41fc21cab5bd
---
apiVersion: v1
kind: ServiceAccount
metadata:
  creationTimestamp: '2026-12-26T13:09:13Z'
  name: operator
  namespace: stored-delete
  uid: 5e704829-047a-470f-b757-112ea1125189
---
apiVersion: v1
kind: ServiceAccount
metadata:
  creationTimestamp: '2026-12-26T13:09:08Z'
  name: operator
  namespace: stored-proposed
  uid: 1ceab3b5-1df0-4779-8559-99dad779ab28
---
apiVersion: v1
kind: ServiceAccount
metadata:
  creationTimestamp: '2026-12-26T13:09:11Z'
  name: operator
  namespace: stored-recovered
  uid: 92011949-8c8c-4198-8d96-bcdc168c0c4c
---
apiVersion: v1
kind: ServiceAccount
metadata:
  creationTimestamp: '2026-12-26T13:09:10Z'
  name: operator
  namespace: stored-rejected
  uid: ef3d2e7c-3139-48b1-bcb0-940521a92810
---
apiVersion: v1
kind: ServiceAccount
metadata:
  creationTimestamp: '2026-12-26T13:09:14Z'
  name: operator
  namespace: stored-trial
  uid: 53579886-4ba2-4cd7-bdd3-71e4d2795f76
---
apiVersion: ownerfix.io/v1alpha1
kind: Remediation
metadata:
  creationTimestamp: '2026-12-26T13:09:14Z'
  labels:
    ownerfix.io/confidence: Exact
    ownerfix.io/source-namespace: stored-delete
  name: operator-configmaps-120de58a17614557
  uid: 07e91ed3-e3a8-45cb-a280-c59ab4dd7d55
spec:
  approval: Approved
  namespace: stored-delete
  permission:
    group: ''
    resource: configmaps
    resourceNames:
    - first
    verb: delete
  serviceAccount:
    name: operator
    namespace: stored-delete
status:
  allowedAt: '2026-12-26T13:09:14Z'
  conditions:
  - lastTransitionTime: '2026-12-26T13:09:14Z'
    message: The account has the permission. ownerfix can see a child only if it has a status subresource, a known namespace and a fixed name.
    observedGeneration: 2
    reason: Unverifiable
    status: Unknown
    type: Recovered
  - lastTransitionTime: '2026-12-26T13:09:14Z'
    message: A person approved and applied it.
    observedGeneration: 2
    reason: Approved
    status: 'True'
    type: Granted
  - lastTransitionTime: '2026-12-26T13:09:14Z'
    message: 'This adds power: it lets stored-delete/operator delete 1 named configmaps in namespace stored-delete.'
    observedGeneration: 2
    reason: AllowsDelete
    status: 'True'
    type: NeedsApproval
  confidence: Exact
  evidence:
  - childName: first
    childNamespace: stored-delete
    childResource:
      resource: configmaps
    denial: operator-configmaps-c5794f2178045b28
    firstSeen: '2026-12-26T13:09:14Z'
    pod: operator-0
    reason: Changing the owners of an existing object needs delete on it.
    source: Log
  nextStep: 'For a lasting fix, send status.upstreamFix to the operator''s authors. If the operator does not retry by itself, restart it: oc delete pod -n stored-delete operator-0'
  serviceAccountUID: 5e704829-047a-470f-b757-112ea1125189
  state: Granted
  upstreamFix:
    marker: // +kubebuilder:rbac:groups="",resources=configmaps,verbs=delete
    rule: "- apiGroups: [\"\"]\n  resources: [\"configmaps\"]\n  verbs: [\"delete\"]\n"
---
apiVersion: ownerfix.io/v1alpha1
kind: Remediation
metadata:
  creationTimestamp: '2026-12-26T13:09:22Z'
  labels:
    ownerfix.io/confidence: Inferred
    ownerfix.io/source-namespace: stored-trial
  name: operator-gadgets-a61691a55f911255
  uid: c84d42fe-9797-4ec9-ada5-0a0903e2a123
spec:
  namespace: stored-trial
  permission:
    group: example.com
    resource: gadgets/finalizers
    verb: update
  serviceAccount:
    name: operator
    namespace: stored-trial
status:
  allowedAt: '2026-12-26T13:09:22Z'
  conditions:
  - lastTransitionTime: '2026-12-26T13:09:22Z'
    message: The account has the permission. ownerfix can see a child only if it has a status subresource, a known namespace and a fixed name.
    observedGeneration: 1
    reason: Unverifiable
    status: Unknown
    type: Recovered
  - lastTransitionTime: '2026-12-26T13:09:22Z'
    message: 'This adds no power: stored-trial/operator can already change all gadgets.example.com in namespace stored-trial, and so hold up their deletion.'
    observedGeneration: 1
    reason: Automatic
    status: 'True'
    type: Granted
  - lastTransitionTime: '2026-12-26T13:09:22Z'
    message: 'This adds no power: stored-trial/operator can already change all gadgets.example.com in namespace stored-trial, and so hold up their deletion.'
    observedGeneration: 1
    reason: AddsNoPower
    status: 'False'
    type: NeedsApproval
  confidence: Inferred
  evidence:
  - childName: release-compile
    childNamespace: stored-trial
    childResource:
      resource: configmaps
    denial: operator-configmaps-70349093fc974958
    firstSeen: '2026-12-26T13:09:14Z'
    passedOver:
    - widgets.example.com
    - configmaps
    - nodes
    - pods
    - services
    pod: operator-0
    reason: Gadget "compile" exists, and its name is in the message or in the child's name.
    source: Log
  nextStep: 'For a lasting fix, send status.upstreamFix to the operator''s authors. If the operator does not retry by itself, restart it: oc delete pod -n stored-trial operator-0'
  serviceAccountUID: 53579886-4ba2-4cd7-bdd3-71e4d2795f76
  state: Granted
  upstreamFix:
    marker: // +kubebuilder:rbac:groups=example.com,resources=gadgets/finalizers,verbs=update
    rule: "- apiGroups: [\"example.com\"]\n  resources: [\"gadgets/finalizers\"]\n  verbs: [\"update\"]\n"
---
apiVersion: ownerfix.io/v1alpha1
kind: Remediation
metadata:
  creationTimestamp: '2026-12-26T13:09:10Z'
  labels:
    ownerfix.io/confidence: Inferred
    ownerfix.io/source-namespace: stored-rejected
  name: operator-widgets-75127e0425ea37b9
  uid: 4ba9ccd2-40c9-4186-b236-a2c3d4e84b4f
spec:
  approval: Rejected
  namespace: stored-rejected
  permission:
    group: example.com
    resource: widgets/finalizers
    verb: update
  serviceAccount:
    name: operator
    namespace: stored-rejected
status:
  conditions:
  - lastTransitionTime: '2026-12-26T13:09:11Z'
    message: The account does not have the permission.
    observedGeneration: 2
    reason: NotAllowed
    status: 'False'
    type: Recovered
  - lastTransitionTime: '2026-12-26T13:09:11Z'
    message: A person rejected it.
    observedGeneration: 2
    reason: Rejected
    status: 'False'
    type: Granted
  - lastTransitionTime: '2026-12-26T13:09:11Z'
    message: 'This adds no power: stored-rejected/operator can already change all widgets.example.com in namespace stored-rejected, and so hold up their deletion.'
    observedGeneration: 2
    reason: AddsNoPower
    status: 'False'
    type: NeedsApproval
  confidence: Inferred
  evidence:
  - childName: checkout-settings
    childNamespace: stored-rejected
    childResource:
      resource: configmaps
    denial: operator-configmaps-b3d5d2fe92c064d6
    firstSeen: '2026-12-26T13:09:10Z'
    passedOver:
    - gadgets.example.com
    - configmaps
    - nodes
    - pods
    - services
    pod: operator-0
    reason: The message names the kind, and Widget "checkout" exists.
    source: Log
  nextStep: A person rejected it. To lift the veto, remove spec.approval from the rejected Remediation.
  serviceAccountUID: ef3d2e7c-3139-48b1-bcb0-940521a92810
  state: Rejected
  upstreamFix:
    marker: // +kubebuilder:rbac:groups=example.com,resources=widgets/finalizers,verbs=update
    rule: "- apiGroups: [\"example.com\"]\n  resources: [\"widgets/finalizers\"]\n  verbs: [\"update\"]\n"
---
apiVersion: ownerfix.io/v1alpha1
kind: Remediation
metadata:
  creationTimestamp: '2026-12-26T13:09:11Z'
  labels:
    ownerfix.io/confidence: Inferred
    ownerfix.io/source-namespace: stored-recovered
  name: operator-widgets-75d39d1d3230bd60
  uid: 1c81f189-3958-4567-ab69-9fedc7009278
spec:
  namespace: stored-recovered
  permission:
    group: example.com
    resource: widgets/finalizers
    verb: update
  serviceAccount:
    name: operator
    namespace: stored-recovered
status:
  allowedAt: '2026-12-26T13:09:11Z'
  conditions:
  - lastTransitionTime: '2026-12-26T13:09:13Z'
    message: services "checkout-web" now exists with its owner.
    observedGeneration: 1
    reason: ChildExists
    status: 'True'
    type: Recovered
  - lastTransitionTime: '2026-12-26T13:09:11Z'
    message: 'This adds no power: stored-recovered/operator can already change all widgets.example.com in namespace stored-recovered, and so hold up their deletion.'
    observedGeneration: 1
    reason: Automatic
    status: 'True'
    type: Granted
  - lastTransitionTime: '2026-12-26T13:09:11Z'
    message: 'This adds no power: stored-recovered/operator can already change all widgets.example.com in namespace stored-recovered, and so hold up their deletion.'
    observedGeneration: 1
    reason: AddsNoPower
    status: 'False'
    type: NeedsApproval
  confidence: Inferred
  evidence:
  - childName: checkout-web
    childNamespace: stored-recovered
    childResource:
      resource: services
    denial: operator-services-8df91bcefef090e8
    firstSeen: '2026-12-26T13:09:11Z'
    passedOver:
    - gadgets.example.com
    - configmaps
    - nodes
    - pods
    - services
    pod: operator-0
    reason: The message names the kind, and Widget "checkout" exists.
    source: Log
  nextStep: The operator has recovered. For a lasting fix, send status.upstreamFix to the operator's authors.
  serviceAccountUID: 92011949-8c8c-4198-8d96-bcdc168c0c4c
  state: Recovered
  upstreamFix:
    marker: // +kubebuilder:rbac:groups=example.com,resources=widgets/finalizers,verbs=update
    rule: "- apiGroups: [\"example.com\"]\n  resources: [\"widgets/finalizers\"]\n  verbs: [\"update\"]\n"
---
apiVersion: ownerfix.io/v1alpha1
kind: Remediation
metadata:
  creationTimestamp: '2026-12-26T13:09:10Z'
  labels:
    ownerfix.io/confidence: Inferred
    ownerfix.io/source-namespace: stored-approved
  name: operator-widgets-807bd3f43c5abd0f
  uid: dba7495a-ca59-4da1-beef-fb4cdbc537e9
spec:
  approval: Approved
  namespace: stored-approved
  permission:
    group: example.com
    resource: widgets/finalizers
    verb: update
  serviceAccount:
    name: operator
    namespace: stored-approved
status:
  allowedAt: '2026-12-26T13:09:10Z'
  conditions:
  - lastTransitionTime: '2026-12-26T13:09:10Z'
    message: The account has the permission. ownerfix can see a child only if it has a status subresource, a known namespace and a fixed name.
    observedGeneration: 2
    reason: Unverifiable
    status: Unknown
    type: Recovered
  - lastTransitionTime: '2026-12-26T13:09:10Z'
    message: A person approved it.
    observedGeneration: 2
    reason: Approved
    status: 'True'
    type: Granted
  - lastTransitionTime: '2026-12-26T13:09:10Z'
    message: 'This adds no power: stored-approved/operator can already change all widgets.example.com in namespace stored-approved, and so hold up their deletion.'
    observedGeneration: 2
    reason: AddsNoPower
    status: 'False'
    type: NeedsApproval
  confidence: Inferred
  evidence:
  - childName: checkout-settings
    childNamespace: stored-approved
    childResource:
      resource: configmaps
    denial: operator-configmaps-68d6d3a3b6e72c45
    firstSeen: '2026-12-26T13:09:10Z'
    passedOver:
    - gadgets.example.com
    - configmaps
    - nodes
    - pods
    - services
    pod: operator-0
    reason: The message names the kind, and Widget "checkout" exists.
    source: Log
  nextStep: 'For a lasting fix, send status.upstreamFix to the operator''s authors. If the operator does not retry by itself, restart it: oc delete pod -n stored-approved operator-0'
  serviceAccountUID: 3ef188c5-b288-45b7-87cf-41fc21cab5bd
  state: Granted
  upstreamFix:
    marker: // +kubebuilder:rbac:groups=example.com,resources=widgets/finalizers,verbs=update
    rule: "- apiGroups: [\"example.com\"]\n  resources: [\"widgets/finalizers\"]\n  verbs: [\"update\"]\n"
---
apiVersion: ownerfix.io/v1alpha1
kind: Remediation
metadata:
  creationTimestamp: '2026-12-26T13:09:09Z'
  labels:
    ownerfix.io/confidence: Inferred
    ownerfix.io/source-namespace: stored-proposed
  name: operator-widgets-d199f8ee49e67190
  uid: 853662d2-2f5e-4b5f-bca3-20800903fbad
spec:
  namespace: stored-proposed
  permission:
    group: example.com
    resource: widgets/finalizers
    verb: update
  serviceAccount:
    name: operator
    namespace: stored-proposed
status:
  conditions:
  - lastTransitionTime: '2026-12-26T13:09:09Z'
    message: The account does not have the permission.
    observedGeneration: 1
    reason: NotAllowed
    status: 'False'
    type: Recovered
  - lastTransitionTime: '2026-12-26T13:09:09Z'
    message: The policy only proposes for this account.
    observedGeneration: 1
    reason: ProposeMode
    status: 'False'
    type: Granted
  - lastTransitionTime: '2026-12-26T13:09:09Z'
    message: 'This adds no power: stored-proposed/operator can already change all widgets.example.com in namespace stored-proposed, and so hold up their deletion.'
    observedGeneration: 1
    reason: AddsNoPower
    status: 'False'
    type: NeedsApproval
  confidence: Inferred
  evidence:
  - childName: checkout-settings
    childNamespace: stored-proposed
    childResource:
      resource: configmaps
    denial: operator-configmaps-e992481a0d9226a4
    firstSeen: '2026-12-26T13:09:09Z'
    passedOver:
    - gadgets.example.com
    - configmaps
    - nodes
    - pods
    - services
    pod: operator-0
    reason: The message names the kind, and Widget "checkout" exists.
    source: Log
  nextStep: 'The policy only proposes for this account. To grant it: oc patch remediation operator-widgets-d199f8ee49e67190 --type=merge -p ''{"spec":{"approval":"Approved"}}'''
  serviceAccountUID: 1ceab3b5-1df0-4779-8559-99dad779ab28
  state: Proposed
  upstreamFix:
    marker: // +kubebuilder:rbac:groups=example.com,resources=widgets/finalizers,verbs=update
    rule: "- apiGroups: [\"example.com\"]\n  resources: [\"widgets/finalizers\"]\n  verbs: [\"update\"]\n"
---
apiVersion: ownerfix.io/v1alpha1
kind: Denial
metadata:
  creationTimestamp: '2026-12-26T13:09:10Z'
  labels:
    ownerfix.io/source-namespace: stored-approved
  name: operator-configmaps-68d6d3a3b6e72c45
  uid: fad42984-b829-4c8c-8677-25112aaf834e
spec:
  childResource:
    resource: configmaps
  children:
  - count: 1
    firstSeen: '2026-12-26T13:09:10Z'
    hints:
      groups:
      - example.com
      kinds:
      - Widget
      names:
      - checkout
    lastSeen: '2026-12-26T13:09:10Z'
    lastSeenLive: '2026-12-26T13:09:10Z'
    name: checkout-settings
    node: node1
    pod: operator-0
    source: Log
  count: 1
  firstSeen: '2026-12-26T13:09:10Z'
  lastSeen: '2026-12-26T13:09:10Z'
  lastSeenLive: '2026-12-26T13:09:10Z'
  namespace: stored-approved
  scope: Namespace
  serviceAccount:
    name: operator
    namespace: stored-approved
  variant: Finalizers
status:
  children:
  - candidates:
    - evidence: The message names the kind, and Widget "checkout" exists.
      group: example.com
      resource: widgets
    - evidence: The account cannot finalize it, but no evidence was found for it.
      group: example.com
      resource: gadgets
    - evidence: The account cannot finalize it, but no evidence was found for it.
      resource: configmaps
    - evidence: The account cannot finalize it, but no evidence was found for it.
      resource: nodes
    - evidence: The account cannot finalize it, but no evidence was found for it.
      resource: pods
    - evidence: The account cannot finalize it, but no evidence was found for it.
      resource: services
    child: checkout-settings
    confidence: Inferred
    decidedAt: '2026-12-26T13:09:10Z'
    evidence: The message names the kind, and Widget "checkout" exists.
    namespace: stored-approved
    owners:
    - group: example.com
      resource: widgets
    remediations:
    - name: operator-widgets-807bd3f43c5abd0f
      uid: dba7495a-ca59-4da1-beef-fb4cdbc537e9
    reviewAfter: '2026-12-26T13:09:12Z'
    state: Attributed
  missing: widgets/finalizers
  nextStep: 'See what became of the fix: oc describe remediation operator-widgets-807bd3f43c5abd0f'
  state: Attributed
---
apiVersion: ownerfix.io/v1alpha1
kind: Denial
metadata:
  creationTimestamp: '2026-12-26T13:09:14Z'
  labels:
    ownerfix.io/source-namespace: stored-trial
  name: operator-configmaps-70349093fc974958
  uid: 9220b7cb-5e4b-41be-9ca3-0abe11434d56
spec:
  childResource:
    resource: configmaps
  children:
  - count: 2
    firstSeen: '2026-12-26T13:09:14Z'
    hints:
      groups:
      - example.com
      kinds:
      - Widget
      names:
      - release
    lastSeen: '2026-12-26T13:09:21Z'
    lastSeenLive: '2026-12-26T13:09:21Z'
    name: release-compile
    node: node1
    pod: operator-0
    source: Log
  count: 2
  firstSeen: '2026-12-26T13:09:14Z'
  lastSeen: '2026-12-26T13:09:21Z'
  lastSeenLive: '2026-12-26T13:09:21Z'
  namespace: stored-trial
  scope: Namespace
  serviceAccount:
    name: operator
    namespace: stored-trial
  variant: Finalizers
status:
  children:
  - candidates:
    - evidence: Gadget "compile" exists, and its name is in the message or in the child's name.
      group: example.com
      resource: gadgets
    - evidence: It was allowed, and the child was refused again.
      group: example.com
      resource: widgets
    - evidence: The account cannot finalize it, but no evidence was found for it.
      resource: configmaps
    - evidence: The account cannot finalize it, but no evidence was found for it.
      resource: nodes
    - evidence: The account cannot finalize it, but no evidence was found for it.
      resource: pods
    - evidence: The account cannot finalize it, but no evidence was found for it.
      resource: services
    child: release-compile
    confidence: Inferred
    decidedAt: '2026-12-26T13:09:22Z'
    disproved:
    - owners:
      - group: example.com
        resource: widgets
      remediations:
      - name: operator-widgets-905115e5e5081438
        uid: 2896ebbe-0eb4-4e1d-8c0c-c594602dedb5
    evidence: Gadget "compile" exists, and its name is in the message or in the child's name.
    namespace: stored-trial
    owners:
    - group: example.com
      resource: gadgets
    remediations:
    - name: operator-gadgets-a61691a55f911255
      uid: c84d42fe-9797-4ec9-ada5-0a0903e2a123
    reviewAfter: '2026-12-26T13:09:24Z'
    state: Attributed
  missing: gadgets/finalizers
  nextStep: 'See what became of the fix: oc describe remediation operator-gadgets-a61691a55f911255'
  state: Attributed
---
apiVersion: ownerfix.io/v1alpha1
kind: Denial
metadata:
  creationTimestamp: '2026-12-26T13:09:11Z'
  labels:
    ownerfix.io/source-namespace: stored-ambiguous
  name: operator-configmaps-918f01475a49c067
  uid: f14e646b-09bd-4e5a-80e4-33461dd22b7f
spec:
  childResource:
    resource: configmaps
  children:
  - count: 1
    firstSeen: '2026-12-26T13:09:11Z'
    lastSeen: '2026-12-26T13:09:11Z'
    lastSeenLive: '2026-12-26T13:09:11Z'
    name: settings
    node: node1
    pod: operator-0
    source: Log
  count: 1
  firstSeen: '2026-12-26T13:09:11Z'
  lastSeen: '2026-12-26T13:09:11Z'
  lastSeenLive: '2026-12-26T13:09:11Z'
  namespace: stored-ambiguous
  scope: Namespace
  serviceAccount:
    name: operator
    namespace: stored-ambiguous
  variant: Finalizers
status:
  children:
  - candidates:
    - evidence: The account cannot finalize it, but no evidence was found for it.
      group: example.com
      resource: gadgets
    - evidence: The account cannot finalize it, but no evidence was found for it.
      group: example.com
      resource: widgets
    - evidence: The account cannot finalize it, but no evidence was found for it.
      resource: configmaps
    - evidence: The account cannot finalize it, but no evidence was found for it.
      resource: nodes
    - evidence: The account cannot finalize it, but no evidence was found for it.
      resource: pods
    - evidence: The account cannot finalize it, but no evidence was found for it.
      resource: services
    child: settings
    decidedAt: '2026-12-26T13:09:11Z'
    evidence: Nothing points at any one kind as the owner.
    namespace: stored-ambiguous
    state: Ambiguous
  nextStep: 'Nothing points at any one kind as the owner. Nothing is granted. Turn on the witness for an exact answer, or pick one of the candidates: oc ownerfix approve denial/operator-configmaps-918f01475a49c067
    --owner=<resource.group>'
  state: Ambiguous
---
apiVersion: ownerfix.io/v1alpha1
kind: Denial
metadata:
  creationTimestamp: '2026-12-26T13:09:10Z'
  labels:
    ownerfix.io/source-namespace: stored-rejected
  name: operator-configmaps-b3d5d2fe92c064d6
  uid: 8080b035-db4f-4fad-90f4-54949c9315df
spec:
  childResource:
    resource: configmaps
  children:
  - count: 1
    firstSeen: '2026-12-26T13:09:10Z'
    hints:
      groups:
      - example.com
      kinds:
      - Widget
      names:
      - checkout
    lastSeen: '2026-12-26T13:09:10Z'
    lastSeenLive: '2026-12-26T13:09:10Z'
    name: checkout-settings
    node: node1
    pod: operator-0
    source: Log
  count: 1
  firstSeen: '2026-12-26T13:09:10Z'
  lastSeen: '2026-12-26T13:09:10Z'
  lastSeenLive: '2026-12-26T13:09:10Z'
  namespace: stored-rejected
  scope: Namespace
  serviceAccount:
    name: operator
    namespace: stored-rejected
  variant: Finalizers
status:
  children:
  - candidates:
    - evidence: The message names the kind, and Widget "checkout" exists.
      group: example.com
      resource: widgets
    - evidence: The account cannot finalize it, but no evidence was found for it.
      group: example.com
      resource: gadgets
    - evidence: The account cannot finalize it, but no evidence was found for it.
      resource: configmaps
    - evidence: The account cannot finalize it, but no evidence was found for it.
      resource: nodes
    - evidence: The account cannot finalize it, but no evidence was found for it.
      resource: pods
    - evidence: The account cannot finalize it, but no evidence was found for it.
      resource: services
    child: checkout-settings
    confidence: Inferred
    decidedAt: '2026-12-26T13:09:10Z'
    evidence: The message names the kind, and Widget "checkout" exists.
    namespace: stored-rejected
    owners:
    - group: example.com
      resource: widgets
    remediations:
    - name: operator-widgets-75127e0425ea37b9
      uid: 4ba9ccd2-40c9-4186-b236-a2c3d4e84b4f
    reviewAfter: '2026-12-26T13:09:12Z'
    state: Attributed
  missing: widgets/finalizers
  nextStep: 'See what became of the fix: oc describe remediation operator-widgets-75127e0425ea37b9'
  state: Attributed
---
apiVersion: ownerfix.io/v1alpha1
kind: Denial
metadata:
  creationTimestamp: '2026-12-26T13:09:14Z'
  labels:
    ownerfix.io/source-namespace: stored-delete
  name: operator-configmaps-c5794f2178045b28
  uid: bb8f003d-65ad-4ddd-9ce3-22d306d3c8d1
spec:
  childResource:
    resource: configmaps
  children:
  - count: 1
    firstSeen: '2026-12-26T13:09:14Z'
    lastSeen: '2026-12-26T13:09:14Z'
    lastSeenLive: '2026-12-26T13:09:14Z'
    name: first
    node: node1
    pod: operator-0
    source: Log
  count: 1
  firstSeen: '2026-12-26T13:09:14Z'
  lastSeen: '2026-12-26T13:09:14Z'
  lastSeenLive: '2026-12-26T13:09:14Z'
  namespace: stored-delete
  scope: Namespace
  serviceAccount:
    name: operator
    namespace: stored-delete
  variant: Delete
status:
  children:
  - child: first
    confidence: Exact
    decidedAt: '2026-12-26T13:09:14Z'
    evidence: Changing the owners of an existing object needs delete on it.
    namespace: stored-delete
    remediations:
    - name: operator-configmaps-120de58a17614557
      uid: 07e91ed3-e3a8-45cb-a280-c59ab4dd7d55
    state: Attributed
  missing: delete configmaps
  nextStep: 'See what became of the fix: oc describe remediation operator-configmaps-120de58a17614557'
  state: Attributed
---
apiVersion: ownerfix.io/v1alpha1
kind: Denial
metadata:
  creationTimestamp: '2026-12-26T13:09:09Z'
  labels:
    ownerfix.io/source-namespace: stored-proposed
  name: operator-configmaps-e992481a0d9226a4
  uid: e4e5aeaf-c95f-4617-ada6-7ed6331e10d3
spec:
  childResource:
    resource: configmaps
  children:
  - count: 1
    firstSeen: '2026-12-26T13:09:09Z'
    hints:
      groups:
      - example.com
      kinds:
      - Widget
      names:
      - checkout
    lastSeen: '2026-12-26T13:09:09Z'
    lastSeenLive: '2026-12-26T13:09:09Z'
    name: checkout-settings
    node: node1
    pod: operator-0
    source: Log
  count: 1
  firstSeen: '2026-12-26T13:09:09Z'
  lastSeen: '2026-12-26T13:09:09Z'
  lastSeenLive: '2026-12-26T13:09:09Z'
  namespace: stored-proposed
  scope: Namespace
  serviceAccount:
    name: operator
    namespace: stored-proposed
  variant: Finalizers
status:
  children:
  - candidates:
    - evidence: The message names the kind, and Widget "checkout" exists.
      group: example.com
      resource: widgets
    - evidence: The account cannot finalize it, but no evidence was found for it.
      group: example.com
      resource: gadgets
    - evidence: The account cannot finalize it, but no evidence was found for it.
      resource: configmaps
    - evidence: The account cannot finalize it, but no evidence was found for it.
      resource: nodes
    - evidence: The account cannot finalize it, but no evidence was found for it.
      resource: pods
    - evidence: The account cannot finalize it, but no evidence was found for it.
      resource: services
    child: checkout-settings
    confidence: Inferred
    decidedAt: '2026-12-26T13:09:09Z'
    evidence: The message names the kind, and Widget "checkout" exists.
    namespace: stored-proposed
    owners:
    - group: example.com
      resource: widgets
    remediations:
    - name: operator-widgets-d199f8ee49e67190
      uid: 853662d2-2f5e-4b5f-bca3-20800903fbad
    reviewAfter: '2026-12-26T13:09:11Z'
    state: Attributed
  missing: widgets/finalizers
  nextStep: 'See what became of the fix: oc describe remediation operator-widgets-d199f8ee49e67190'
  state: Attributed
---
apiVersion: ownerfix.io/v1alpha1
kind: Denial
metadata:
  creationTimestamp: '2026-12-26T13:09:11Z'
  labels:
    ownerfix.io/source-namespace: stored-recovered
  name: operator-services-8df91bcefef090e8
  uid: aeb44054-2034-415e-8ee5-068902bd2e70
spec:
  childResource:
    resource: services
  children:
  - count: 1
    firstSeen: '2026-12-26T13:09:11Z'
    hints:
      groups:
      - example.com
      kinds:
      - Widget
      names:
      - checkout
    lastSeen: '2026-12-26T13:09:11Z'
    lastSeenLive: '2026-12-26T13:09:11Z'
    name: checkout-web
    node: node1
    pod: operator-0
    source: Log
  count: 1
  firstSeen: '2026-12-26T13:09:11Z'
  lastSeen: '2026-12-26T13:09:11Z'
  lastSeenLive: '2026-12-26T13:09:11Z'
  namespace: stored-recovered
  scope: Namespace
  serviceAccount:
    name: operator
    namespace: stored-recovered
  variant: Finalizers
status:
  children:
  - candidates:
    - evidence: The message names the kind, and Widget "checkout" exists.
      group: example.com
      resource: widgets
    - evidence: The account cannot finalize it, but no evidence was found for it.
      group: example.com
      resource: gadgets
    - evidence: The account cannot finalize it, but no evidence was found for it.
      resource: configmaps
    - evidence: The account cannot finalize it, but no evidence was found for it.
      resource: nodes
    - evidence: The account cannot finalize it, but no evidence was found for it.
      resource: pods
    - evidence: The account cannot finalize it, but no evidence was found for it.
      resource: services
    child: checkout-web
    confidence: Inferred
    decidedAt: '2026-12-26T13:09:11Z'
    evidence: The message names the kind, and Widget "checkout" exists.
    namespace: stored-recovered
    owners:
    - group: example.com
      resource: widgets
    remediations:
    - name: operator-widgets-75d39d1d3230bd60
      uid: 1c81f189-3958-4567-ab69-9fedc7009278
    reviewAfter: '2026-12-26T13:09:13Z'
    state: Attributed
  missing: widgets/finalizers
  nextStep: 'See what became of the fix: oc describe remediation operator-widgets-75d39d1d3230bd60'
  state: Attributed
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  creationTimestamp: '2026-12-26T13:09:10Z'
  labels:
    app.kubernetes.io/managed-by: ownerfix
  name: ownerfix:grant:operator-widgets-807bd3f43c5abd0f
  namespace: stored-approved
  ownerReferences:
  - apiVersion: ownerfix.io/v1alpha1
    controller: true
    kind: Remediation
    name: operator-widgets-807bd3f43c5abd0f
    uid: dba7495a-ca59-4da1-beef-fb4cdbc537e9
  uid: 3f9d79e7-74e4-4a81-b948-64fccd22fec8
rules:
- apiGroups:
  - example.com
  resources:
  - widgets/finalizers
  verbs:
  - update
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  creationTimestamp: '2026-12-26T13:09:14Z'
  labels:
    app.kubernetes.io/managed-by: ownerfix
  name: ownerfix:grant:operator-configmaps-120de58a17614557
  namespace: stored-delete
  ownerReferences:
  - apiVersion: ownerfix.io/v1alpha1
    controller: true
    kind: Remediation
    name: operator-configmaps-120de58a17614557
    uid: 07e91ed3-e3a8-45cb-a280-c59ab4dd7d55
  uid: af26ae82-d570-4a5e-8d6d-f471c0c13e00
rules:
- apiGroups:
  - ''
  resourceNames:
  - first
  resources:
  - configmaps
  verbs:
  - delete
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  creationTimestamp: '2026-12-26T13:09:11Z'
  labels:
    app.kubernetes.io/managed-by: ownerfix
  name: ownerfix:grant:operator-widgets-75d39d1d3230bd60
  namespace: stored-recovered
  ownerReferences:
  - apiVersion: ownerfix.io/v1alpha1
    controller: true
    kind: Remediation
    name: operator-widgets-75d39d1d3230bd60
    uid: 1c81f189-3958-4567-ab69-9fedc7009278
  uid: 2f4631c1-688b-4d0a-a232-8a34a1ab623a
rules:
- apiGroups:
  - example.com
  resources:
  - widgets/finalizers
  verbs:
  - update
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  creationTimestamp: '2026-12-26T13:09:22Z'
  labels:
    app.kubernetes.io/managed-by: ownerfix
  name: ownerfix:grant:operator-gadgets-a61691a55f911255
  namespace: stored-trial
  ownerReferences:
  - apiVersion: ownerfix.io/v1alpha1
    controller: true
    kind: Remediation
    name: operator-gadgets-a61691a55f911255
    uid: c84d42fe-9797-4ec9-ada5-0a0903e2a123
  uid: 2edf7dbc-f97f-46ff-9545-cc04867fe8ec
rules:
- apiGroups:
  - example.com
  resources:
  - gadgets/finalizers
  verbs:
  - update
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  creationTimestamp: '2026-12-26T13:09:10Z'
  labels:
    app.kubernetes.io/managed-by: ownerfix
  name: ownerfix:grant:operator-widgets-807bd3f43c5abd0f
  namespace: stored-approved
  ownerReferences:
  - apiVersion: ownerfix.io/v1alpha1
    controller: true
    kind: Remediation
    name: operator-widgets-807bd3f43c5abd0f
    uid: dba7495a-ca59-4da1-beef-fb4cdbc537e9
  uid: f5133800-24e8-4826-a95b-71566dab47c8
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: ownerfix:grant:operator-widgets-807bd3f43c5abd0f
subjects:
- kind: ServiceAccount
  name: operator
  namespace: stored-approved
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  creationTimestamp: '2026-12-26T13:09:14Z'
  labels:
    app.kubernetes.io/managed-by: ownerfix
  name: ownerfix:grant:operator-configmaps-120de58a17614557
  namespace: stored-delete
  ownerReferences:
  - apiVersion: ownerfix.io/v1alpha1
    controller: true
    kind: Remediation
    name: operator-configmaps-120de58a17614557
    uid: 07e91ed3-e3a8-45cb-a280-c59ab4dd7d55
  uid: a3914fe5-f236-490a-a9a9-8dfd10e542c6
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: ownerfix:grant:operator-configmaps-120de58a17614557
subjects:
- kind: ServiceAccount
  name: operator
  namespace: stored-delete
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  creationTimestamp: '2026-12-26T13:09:11Z'
  labels:
    app.kubernetes.io/managed-by: ownerfix
  name: ownerfix:grant:operator-widgets-75d39d1d3230bd60
  namespace: stored-recovered
  ownerReferences:
  - apiVersion: ownerfix.io/v1alpha1
    controller: true
    kind: Remediation
    name: operator-widgets-75d39d1d3230bd60
    uid: 1c81f189-3958-4567-ab69-9fedc7009278
  uid: 6e823749-9a6a-4fce-9a20-f31e30242ccd
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: ownerfix:grant:operator-widgets-75d39d1d3230bd60
subjects:
- kind: ServiceAccount
  name: operator
  namespace: stored-recovered
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  creationTimestamp: '2026-12-26T13:09:22Z'
  labels:
    app.kubernetes.io/managed-by: ownerfix
  name: ownerfix:grant:operator-gadgets-a61691a55f911255
  namespace: stored-trial
  ownerReferences:
  - apiVersion: ownerfix.io/v1alpha1
    controller: true
    kind: Remediation
    name: operator-gadgets-a61691a55f911255
    uid: c84d42fe-9797-4ec9-ada5-0a0903e2a123
  uid: d91ee123-cf5a-48da-b0c8-ea70fa06ff1c
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: ownerfix:grant:operator-gadgets-a61691a55f911255
subjects:
- kind: ServiceAccount
  name: operator
  namespace: stored-trial
