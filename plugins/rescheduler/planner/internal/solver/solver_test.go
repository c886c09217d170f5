package solver

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func randomProblem(rng *rand.Rand, items int) *Problem {
	p := &Problem{}
	for range rng.IntN(4) {
		p.Quotas = append(p.Quotas, Quota{Capacity: rng.IntN(3), Soft: rng.IntN(3) > 0})
	}
	if rng.IntN(3) == 0 {
		p.Gangs = make([]Gang, 1+rng.IntN(3))
		for g := range p.Gangs {
			p.Gangs[g] = Gang{Cost: rng.Int64N(3) * 10, SpareCount: rng.IntN(5) / 2}
		}
	}
	p.MinItemCost, p.Pools = rng.Int64N(10), []int{1 + rng.IntN(3), 1 + rng.IntN(3)}
	costSpread := []int64{1, 3, 30, 1 << 40}[rng.IntN(4)]
	dims, spread, levels := 1+rng.IntN(4), 2+rng.Int64N(12), 1+rng.Int32N(5)
	for range dims {
		p.Demand = append(p.Demand, rng.Int64N(spread*int64(items)/3+2)-1)
	}
	for range items {
		item := Item{
			Priority: rng.Int32N(levels)*7 - 10, Pods: 1, Forced: rng.IntN(30) == 0,
			Cost: p.MinItemCost + rng.Int64N(costSpread), Pool: rng.IntN(3),
			Gang: rng.IntN(len(p.Gangs) + 1), Penalty: rng.Int64N(2), StartTime: rng.Int64N(4),
		}
		if item.Gang > 0 {
			p.Gangs[item.Gang-1].Cost += item.Cost
		} else if rng.IntN(10) == 0 {
			item.Pods = 2 + rng.IntN(2)
		}
		for len(p.Quotas) > 0 && rng.IntN(5) < 2 {
			item.Quotas = append(item.Quotas, rng.IntN(len(p.Quotas)))
		}
		p.Items = append(p.Items, item)
		for range dims {
			p.Sizes = append(p.Sizes, rng.Int64N(spread))
		}
	}
	return p
}

// computeReferenceCost evaluates a set from the definitions, sharing no code with the solver.
func computeReferenceCost(p *Problem, items []int) (cost Cost, valid bool) {
	cost = ZeroCost
	demand, used, costsByGang := slices.Clone(p.Demand), make([]int, len(p.Quotas)), map[int][]int64{}
	for i, item := range p.Items {
		if !slices.Contains(items, i) {
			if item.Forced {
				return cost, false
			}
			continue
		}
		for d := range demand {
			demand[d] -= p.Sizes[i*len(demand)+d]
		}
		for _, q := range item.Quotas {
			used[q]++
		}
		cost.Priority = max(cost.Priority, int64(item.Priority))
		cost.Weight += int64(item.Pods) * Weight(item.Priority)
		costsByGang[item.Gang] = append(costsByGang[item.Gang], item.Cost)
	}
	for gang, costs := range costsByGang {
		if gang > 0 && len(costs) > p.Gangs[gang-1].SpareCount {
			costs = []int64{p.Gangs[gang-1].Cost}
		}
		for _, c := range costs {
			cost.Disruption += c
		}
	}
	for q, quota := range p.Quotas {
		excess := max(0, used[q]-quota.Capacity)
		if excess > 0 && !quota.Soft {
			return cost, false
		}
		cost.Violations += excess
	}
	return cost, slices.Max(demand) <= 0
}

func solveByBruteForce(p *Problem) (best Cost, found bool) {
	best = InfiniteCost
	for mask := range 1 << len(p.Items) {
		var items []int
		for i := range p.Items {
			if mask>>i&1 == 1 {
				items = append(items, i)
			}
		}
		if cost, valid := computeReferenceCost(p, items); valid && cost.Compare(best) < 0 {
			best, found = cost, true
		}
	}
	return best, found
}

func TestSolveMatchesBruteForce(t *testing.T) {
	var solver Solver
	solved := 0
	for seed := range uint64(12000) {
		rng := rand.New(rand.NewPCG(seed, 1))
		p := randomProblem(rng, 1+rng.IntN(9))
		expected, exists := solveByBruteForce(p)
		actual := solver.Solve(p, InfiniteCost, 1<<20)
		if !actual.Optimal || actual.Found != exists || exists && actual.Cost != expected {
			t.Fatalf("seed %d: actual %+v, expected cost %+v (exists: %t) for %+v", seed, actual, expected, exists, p)
		}
		if !exists {
			continue
		}
		solved++
		solver.ImproveBySwaps(p, actual.Items)
		if cost, valid := computeReferenceCost(p, actual.Items); !valid || cost != expected {
			t.Fatalf("seed %d: swapped items %v cost %+v (valid: %t), expected %+v", seed, actual.Items, cost, valid, expected)
		}
		if at := solver.Solve(p, expected, 1<<20); !at.Found || at.Cost != expected {
			t.Fatalf("seed %d: a limit equal to the best cost gave %+v", seed, at)
		}
		expected.Weight--
		if below := solver.Solve(p, expected, 1<<20); below.Found {
			t.Fatalf("seed %d: a limit below the best cost gave %+v", seed, below)
		}
	}
	if solved < 3000 {
		t.Errorf("only %d problems had a solution: the generator tests too little", solved)
	}
}

func TestSolveOutOfStepsStaysValid(t *testing.T) {
	var solver Solver
	suboptimal := 0
	for seed := range uint64(300) {
		rng := rand.New(rand.NewPCG(seed, 2))
		p := randomProblem(rng, 60)
		for q := range p.Quotas {
			p.Quotas[q].Soft = true
		}
		all := make([]int, len(p.Items))
		for i := range all {
			all[i] = i
		}
		_, exists := computeReferenceCost(p, all)
		steps := rng.IntN(20)
		actual := solver.Solve(p, InfiniteCost, steps)
		if actual.Found != exists || actual.Steps > steps {
			t.Fatalf("seed %d: actual %+v within %d steps; a solution exists: %t", seed, actual, steps, exists)
		}
		if cost, valid := computeReferenceCost(p, actual.Items); exists && (!valid || cost != actual.Cost) {
			t.Fatalf("seed %d: %+v really costs %+v (valid: %t)", seed, actual, cost, valid)
		}
		if !actual.Optimal {
			suboptimal++
		}
	}
	if suboptimal == 0 {
		t.Error("no search ran out of steps")
	}
}

func TestTiesPreferLowerPenaltyThenLaterStart(t *testing.T) {
	p := &Problem{
		Demand: []int64{4},
		Sizes:  []int64{9, 8, 7, 4, 1},
		Items: []Item{
			{Pods: 1, Penalty: 1, StartTime: 9}, {Pods: 1, StartTime: 1}, {Pods: 1, StartTime: 2},
			{Pods: 1, StartTime: 3}, {Pods: 1, StartTime: 8},
		},
	}
	var solver Solver
	actual := solver.Solve(p, InfiniteCost, 100)
	solver.ImproveBySwaps(p, actual.Items)
	if !slices.Equal(actual.Items, []int{3}) {
		t.Errorf("actual items %v, expected [3]", actual.Items)
	}
}

func TestTiesLeaveAnItemOfEachPool(t *testing.T) {
	p := &Problem{
		Demand: []int64{2}, Sizes: []int64{1, 1, 1, 1}, Pools: []int{2, 2},
		Items: []Item{{Pods: 1, Pool: 1, StartTime: 9}, {Pods: 1, Pool: 1, StartTime: 8}, {Pods: 1, Pool: 2, StartTime: 1}, {Pods: 1, Pool: 2, StartTime: 2}},
	}
	var solver Solver
	actual := solver.Solve(p, InfiniteCost, 100)
	solver.ImproveBySwaps(p, actual.Items)
	if first, second := p.Items[actual.Items[0]], p.Items[actual.Items[1]]; first.Pool == second.Pool {
		t.Errorf("items %v deplete pool %d", actual.Items, first.Pool)
	}
}
