package solver

// Problem asks for items whose sizes reach Demand in every dimension.
type Problem struct {
	// Demand has one entry a dimension. Entries that are not positive are met.
	Demand []int64
	// Sizes holds len(Demand) sizes for each item in turn. None is negative.
	Sizes []int64
	Items []Item
	// Quotas limit how many items of a kind may be taken.
	Quotas []Quota
	Gangs  []Gang
	// Pools gives the size of each set of items of which one should remain, among solutions of equal cost.
	Pools []int
	// MinItemCost is no more than any item's Cost. The higher it is, the tighter the bounds.
	MinItemCost int64
}

// Gang replaces the costs of its items once more than SpareCount of them are taken.
type Gang struct {
	// Cost is at least the sum of its items' costs.
	Cost       int64
	SpareCount int
}

// Item is what is evicted as one: a pod, or all pods of a group.
type Item struct {
	Priority int32
	// Pods is how many pods the item is; at least 1.
	Pods int
	Cost int64
	// Gang and Pool are one more than an index into Problem.Gangs and Problem.Pools, or zero for none.
	Gang, Pool int
	// Quotas indexes Problem.Quotas, once for each unit that the item uses.
	Quotas []int
	// Forced items are part of every solution.
	Forced bool
	// Penalty breaks ties between equal costs: the least sum is preferred.
	Penalty int64
	// StartTime breaks the remaining ties: later is preferred.
	StartTime int64
}

// Quota is a limit on the items that use it.
type Quota struct {
	Capacity int
	// Soft quotas can be exceeded, at one violation a unit.
	Soft bool
}

// Solution is the outcome of a search.
type Solution struct {
	// Found is false when no solution within the limit was found.
	Found bool
	// Items indexes Problem.Items.
	Items []int
	Cost  Cost
	// Optimal is false when the steps ran out, so that a better one may exist.
	Optimal bool
	Steps   int
}

// Reset empties the problem and keeps its memory.
func (p *Problem) Reset() {
	*p = Problem{Demand: p.Demand[:0], Sizes: p.Sizes[:0], Items: p.Items[:0], Quotas: p.Quotas[:0], Gangs: p.Gangs[:0], Pools: p.Pools[:0]}
}

// ComputeCost returns the cost of a set of items, whether or not it meets the demand. It reports
// false if the set exceeds a hard quota.
func (p *Problem) ComputeCost(items []int) (Cost, bool) {
	var selected selection
	selected.reset(p)
	for _, i := range items {
		selected.add(i)
	}
	return selected.computeCost(), selected.hardExcess == 0
}

func (p *Problem) sizes(item int) []int64 {
	d := len(p.Demand)
	return p.Sizes[item*d : (item+1)*d]
}

func (it *Item) weight() int64 {
	return int64(it.Pods) * Weight(it.Priority)
}
