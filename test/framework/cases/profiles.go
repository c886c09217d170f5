package cases

import (
	"kube-rescheduler.dev/rescheduler/test/framework/builders"
)

func listProfileCases() []Case {
	const license = "example.com/license"
	return []Case{{
		Name:   "without NodeResourcesFit only the port's holder is evicted",
		Config: "profiles: [{plugins: {multiPoint: {disabled: [{name: NodeResourcesFit}]}}}]",
		Cluster: builders.Group{
			builders.Node("node"),
			newReplica("holder").HostPort(80).On("node"),
			newReplica("large").CPU("4").On("node"),
		},
		Overcommits: true,
		Preemptor:   newPreemptor().HostPort(80),
		Expected:    expectEviction("node", "holder"),
	}, {
		Name:   "no pod is evicted for a resource that the profile ignores",
		Config: "profiles: [{pluginConfig: [{name: NodeResourcesFit, args: {ignoredResources: [" + license + "]}}]}]",
		Cluster: builders.Group{
			builders.Node("node").Resource(license, "1"),
			newReplica("licensed").Request(license, "1").On("node"),
			newReplica("large").CPU("4").On("node"),
		},
		Overcommits: true,
		Preemptor:   newPreemptor().Request(license, "2"),
		Expected:    expectEviction("node", "large"),
	}}
}
