package denial

// ProbeLease is the Lease on which ownerfix's witness provokes a refusal, to see that the admission plugin is on.
// That refusal must never be cured: with the permission that it seems to lack, the witness could no longer tell.
const ProbeLease = "ownerfix-admission-probe"
