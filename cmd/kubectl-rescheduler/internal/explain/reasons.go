package explain

import (
	"cmp"
	"slices"

	"kube-rescheduler.dev/rescheduler/cmd/kubectl-rescheduler/internal/report"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner"
)

func (e explainer) describeReasons(d *planner.Decision) {
	for _, o := range d.Reasons {
		e.result.Reasons = append(e.result.Reasons, report.ReasonCount{Reason: string(o.Reason), NodeCount: o.NodeCount, Message: o.String(), Remedy: o.Reason.Describe().Remedy(e.scheduler.Args(e.pod), d.RetryAt)})
	}
	// Unlike the pod's event, this names PDBs in other namespaces, because the user can list them.
	for _, b := range d.PDBs {
		status := e.scheduler.GetPDB(b.NamespacedName).Status
		e.result.PDBs = append(e.result.PDBs, report.PDB{
			Namespace: b.Namespace, Name: b.Name,
			DisruptionsAllowed: int32(b.DisruptionsAllowed()), CurrentHealthy: status.CurrentHealthy, DesiredHealthy: status.DesiredHealthy,
		})
	}
	slices.SortFunc(e.result.PDBs, func(a, b report.PDB) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
}
