package planner

import (
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	corelisters "k8s.io/client-go/listers/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/utils/clock"
	"k8s.io/utils/ptr"

	"kube-rescheduler.dev/rescheduler/config"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/nomination"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/pdb"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner/internal/nodeindex"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/policy"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/workload"
)

// Cluster is the state that all planners of one scheduler keep between decisions.
// Its exported fields are safe for concurrent use.
type Cluster struct {
	PDBs               *pdb.Tracker
	TolerationPolicies *policy.TolerationPolicies
	Nominations        *nomination.Store
	Victims            *AssumedVictims
	// Workloads is complete once all planners exist.
	Workloads workload.Stores

	clock      clock.PassiveClock
	namespaces corelisters.NamespaceLister
	claims     corelisters.PersistentVolumeClaimLister
	factory    informers.SharedInformerFactory
	// indexes holds one index for all profiles that price pods alike.
	indexes map[string]*nodeindex.Index
}

// Callbacks report changes that may allow a plan. Each may be nil, and must not block.
type Callbacks struct {
	OnPDBIncreased    func(types.NamespacedName)
	OnNominationEnded func()
}

// NewCluster registers with a factory that has not been started yet.
func NewCluster(factory informers.SharedInformerFactory, clock clock.PassiveClock, callbacks Callbacks) (*Cluster, error) {
	pdbs, pdbsErr := pdb.NewTracker(factory, clock, callbacks.OnPDBIncreased)
	nominations, nominationsErr := nomination.NewStore(factory, clock, callbacks.OnNominationEnded)
	if err := errors.Join(pdbsErr, nominationsErr); err != nil {
		return nil, err
	}
	core := factory.Core().V1()
	return &Cluster{
		PDBs:               pdbs,
		TolerationPolicies: &policy.TolerationPolicies{},
		Nominations:        nominations,
		Victims:            &AssumedVictims{victims: map[victimKey]assumedVictim{}},
		clock:              clock,
		namespaces:         core.Namespaces().Lister(),
		claims:             core.PersistentVolumeClaims().Lister(),
		factory:            factory,
		indexes:            map[string]*nodeindex.Index{},
	}, nil
}

func (c *Cluster) getIndex(handle fwk.Handle, args *config.ReschedulerArgs) (*nodeindex.Index, error) {
	key := fmt.Sprint(args.ResourceWeights, args.PodGroupKeys, ptr.Deref(args.MaxGracePeriodSeconds, 0))
	if c.indexes[key] == nil {
		workloads, err := workload.NewStore(c.factory, args.PodGroupKeys)
		if err != nil {
			return nil, err
		}
		var claims fwk.ResourceClaimTracker
		if manager := handle.SharedDRAManager(); manager != nil {
			claims = manager.ResourceClaims()
		}
		c.Workloads, c.indexes[key] = append(c.Workloads, workloads), nodeindex.New(c.PDBs, workloads, policy.NewCostModel(args, claims))
	}
	return c.indexes[key], nil
}
