package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	"k8s.io/kubernetes/pkg/features"

	"kube-rescheduler.dev/rescheduler/internal/kubeversion"
	"kube-rescheduler.dev/rescheduler/test/framework/builders"
)

// The pod fits only with DRAExtendedResource, which is on from 1.36 and locked from 1.37.
func TestAnswerFollowsTheEmulatedVersion(t *testing.T) {
	cluster := encodeObjects(t, builders.Node("node")) + joinDocuments(
		"{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: gpu}, spec: {extendedResourceName: example.com/gpu}}",
		`{apiVersion: resource.k8s.io/v1, kind: ResourceSlice, metadata: {name: node},
spec: {driver: example.com, nodeName: node, pool: {name: node, generation: 1, resourceSliceCount: 1}, devices: [{name: first}]}}`,
		"{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: main, resources: {limits: {example.com/gpu: 1}}}]}}")
	for name, tc := range map[string]struct {
		origin, flag    string
		expectedFit     bool
		expectedWarning string
	}{
		"no version":                   {expectedFit: true},
		"an older version":             {origin: encodeOrigin("v1.35")},
		"a provider's suffix":          {origin: encodeOrigin("v1.35+")},
		"the version that enables it":  {origin: encodeOrigin("v1.36"), expectedFit: true},
		"the flag alone":               {flag: "--emulated-version=1.35"},
		"the flag overrides":           {origin: encodeOrigin("v1.36"), flag: "--emulated-version=kube=1.35"},
		"a gate that is enabled":       {origin: encodeOrigin("v1.35"), flag: "--feature-gates=DRAExtendedResource=true", expectedFit: true},
		"a gate that is locked later":  {origin: encodeOrigin("v1.36"), flag: "--feature-gates=DRAExtendedResource=false"},
		"a version that is too old":    {origin: encodeOrigin("v1.20"), expectedWarning: "; assuming " + kubeversion.Oldest.String()},
		"a version that doesn't parse": {origin: encodeOrigin("devel"), expectedFit: true, expectedWarning: `"devel" does not parse`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Cleanup(func() {
				require.NoError(t, utilfeature.DefaultMutableFeatureGate.ResetFeatureValueToDefault(features.DRAExtendedResource))
			})
			r := runPlugin(t, tc.origin+cluster, strings.Fields("explain p --snapshot - "+tc.flag)...)
			require.Zero(t, r.status, r.stderr)
			require.Equal(t, tc.expectedFit, !strings.Contains(r.stdout, "Insufficient example.com/gpu"), r.stdout)
			require.Equal(t, tc.expectedWarning != "", r.stderr != "", r.stderr)
			expectText(t, r.stderr, tc.expectedWarning)
		})
	}
}

func TestCheckComparesTheEmulatedVersionFlag(t *testing.T) {
	cluster := encodeOrigin("v"+kubeversion.Oldest.String()) + encodeObjects(t, builders.Node("node"))
	for flag, expected := range map[string]string{
		kubeversion.Oldest.String():             "Version skew: ok",
		kubeversion.Newest.String():             "without --emulated-version",
		kubeversion.Newest.AddMinor(1).String(): "expected a version from " + kubeversion.Oldest.String(),
		"latest":                                `--emulated-version is "latest"`,
	} {
		r := runPlugin(t, cluster, "check", "--snapshot", "-", "--emulated-version", flag)
		expectText(t, r.stdout+r.stderr, expected)
	}
}
