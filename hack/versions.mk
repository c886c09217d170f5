# One release of each supported minor version but that of go.mod, which make test covers.
TEST_VERSIONS ?= v1.34.5 v1.35.12 v1.36.8 v1.38.0-rc.0

# The tests that run on each. They may not set feature gates or an emulated version.
VERSION_TESTS := \
	Test.*OnOtherVersions \
	TestCases \
	TestPlanIsExecutedAsByDefaultPreemption \
	TestPDBAllowsOneEvictionForEachReplacement \
	TestDeniedEvictionLeavesTheOtherVictimsRunning \
	TestPriorityClassProtection \
	TestSpreadReplicasEvictOnceEachInTheirFinalZones \
	TestReplacementStaysOffThePreemptorsNode \
	TestDeniedBindingCostsAtMostThreeRoundsAcrossRestarts \
	TestLeaderChangeDuringExecution \
	TestObserveMode \
	TestHold.* \
	TestShippedRolesCannotRunAPodOrPatchANode \
	TestChartRunsBesideTheDefaultScheduler \
	TestKubeadmWithTheDefaultRole
VERSION_TEST_PATTERN := ^($(subst $() ,|,$(strip $(VERSION_TESTS))))$$
VERSION_TEST_TARGETS := $(addprefix test-version-,$(TEST_VERSIONS))

.PHONY: test-versions $(VERSION_TEST_TARGETS)

test-versions: $(VERSION_TEST_TARGETS) ## Run the main tests on real control planes of other releases (TEST_VERSIONS, TEST_FLAGS)

$(VERSION_TEST_TARGETS): test-version-%: bin/versions/%/kube-apiserver build bin/helm
	KUBE_APISERVER_BINARY='$(CURDIR)/bin/versions/$*/kube-apiserver' STOCK_SCHEDULER_BINARY='$(CURDIR)/bin/versions/$*/kube-scheduler' \
		go test -count=1 -p 1 -parallel 2 -timeout 30m -run '$(VERSION_TEST_PATTERN)' \
		./test/integration/scheduler ./test/integration/manifests ./test/integration/kubectl $(TEST_FLAGS)

# A release never changes, so this has no prerequisite that could cause a rebuild.
bin/versions/%/kube-apiserver:
	hack/versions-build.sh '$*' '$(@D)'
