package main

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"
	utilfeature "k8s.io/apiserver/pkg/util/feature"

	"kube-rescheduler.dev/rescheduler/internal/kubeversion"
)

// setFeatureGates gives this process the feature gates that the scheduler
// would have with an API server of serverVersion, which is empty if unknown.
func (c *cli) setFeatureGates(serverVersion string) error {
	emulated, err := c.chooseEmulatedVersion(serverVersion)
	if err != nil {
		return err
	}
	gates := utilfeature.DefaultMutableFeatureGate
	// The gates keep even a rejected setting, so either call may report it.
	if err = gates.SetEmulationVersion(emulated); err == nil {
		err = gates.Set(c.featureGates)
	}
	if err != nil {
		return fmt.Errorf("--feature-gates for Kubernetes %s: %w", emulated, err)
	}
	return nil
}

func (c *cli) chooseEmulatedVersion(serverVersion string) (*version.Version, error) {
	if c.emulatedVersion != "" {
		// The scheduler's flag also takes the form kube=1.35.
		emulated, err := kubeversion.ParseMinor(strings.TrimPrefix(c.emulatedVersion, "kube="))
		if err != nil || !kubeversion.ChooseEmulated(emulated).EqualTo(emulated) {
			return nil, fmt.Errorf("--emulated-version is %q, expected a version from %s to %s", c.emulatedVersion, kubeversion.Oldest, kubeversion.Newest)
		}
		return emulated, nil
	}
	if serverVersion == "" {
		return kubeversion.Newest, nil
	}
	server, err := kubeversion.ParseMinor(serverVersion)
	if err != nil {
		c.printWarnings(fmt.Sprintf("the API server's version %q does not parse; assuming %s", serverVersion, kubeversion.Newest))
		return kubeversion.Newest, nil
	}
	emulated := kubeversion.ChooseEmulated(server)
	if err := kubeversion.CheckSkew(emulated, server); err != nil {
		c.printWarnings(fmt.Sprintf("%v; assuming %s", err, emulated))
	}
	return emulated, nil
}
