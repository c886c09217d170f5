package check

import (
	"context"
	"fmt"

	"kube-rescheduler.dev/rescheduler/cmd/kubectl-rescheduler/internal/report"
	"kube-rescheduler.dev/rescheduler/cmd/kubectl-rescheduler/internal/snapshot"
	"kube-rescheduler.dev/rescheduler/internal/kubeversion"
)

func checkVersion(ctx context.Context, origin *snapshot.Origin, apis *kubeversion.APIChecker) (report.Check, error) {
	check := report.Check{Name: "Version skew"}
	if origin == nil {
		check.Skipped = "the snapshot does not give the API server's version"
		return check, nil
	}
	server, err := kubeversion.ParseMinor(origin.ServerVersion)
	if err != nil {
		check.Skipped = fmt.Sprintf("the API server's version %q does not parse", origin.ServerVersion)
		return check, nil
	}
	addFinding := func(problem, remedy string) {
		check.Findings = append(check.Findings, report.Finding{Object: "API server " + origin.ServerVersion, Problem: problem + ".", Remedy: remedy + "."})
	}
	if err := kubeversion.CheckSkew(kubeversion.GetEmulated(), server); err != nil {
		if kubeversion.CheckSkew(kubeversion.ChooseEmulated(server), server) == nil {
			addFinding(err.Error(), "Restart the scheduler without --emulated-version")
		} else {
			addFinding(err.Error(), "This plugin is of the same build as that scheduler, so change both")
		}
		return check, nil
	}
	if apis == nil {
		return check, nil
	}
	conflicts, err := apis.ListConflicts(ctx)
	for _, conflict := range conflicts {
		addFinding(conflict.Problem, conflict.Remedy)
	}
	return check, err
}
