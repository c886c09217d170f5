package nodeindex

import "kube-rescheduler.dev/rescheduler/plugins/rescheduler/pdb"

// PDBUsage says that a PDB matches the pod in one row of a node.
type PDBUsage struct {
	PDB    *pdb.Budget
	Row    int32
	Health pdb.Health
}

// IsBlocking reports whether the PDB forbids evicting the pod.
func (u PDBUsage) IsBlocking() bool {
	return u.PDB.DisruptionsAllowed() == 0 && u.PDB.ConsumesDisruption(u.Health)
}

// MatchingPDBs returns the PDBs that match p.
func (v *View) MatchingPDBs(p *Pod) []*pdb.Budget {
	a := v.LoadAttributes(p)
	if a.pdbGeneration != v.pdbGeneration {
		a.pdbs, a.pdbGeneration = v.index.pdbs.MatchingPDBs(p.Object), v.pdbGeneration
		if len(a.pdbs) > 0 {
			a.Health = pdb.GetHealth(p.Object)
		}
	}
	return a.pdbs
}

// ListPDBUsages returns the usages of n's live pods, by row. The slice is flat
// because, with every PDB exhausted, each decision reads that of every node.
func (v *View) ListPDBUsages(n *Node) []PDBUsage {
	if n.pdbUsages == nil || n.pdbGeneration != v.pdbGeneration {
		n.pdbUsages, n.pdbGeneration = make([]PDBUsage, 0, len(n.Pods)), v.pdbGeneration
		for row := n.TerminatingCount; row < len(n.Pods); row++ {
			p := &n.Pods[row]
			for _, budget := range v.MatchingPDBs(p) {
				n.pdbUsages = append(n.pdbUsages, PDBUsage{budget, p.row, p.attributes.Health})
			}
		}
	}
	return n.pdbUsages
}
