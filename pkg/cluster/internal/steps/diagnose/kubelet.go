package diagnose

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

// A complaint of the kubelet's counts when it has lasted a while, and is still being made.
const (
	complaintSpan = 8 * time.Second
	complaintAge  = 30 * time.Second
	// The kubelet tries a pull again after 10 s and then 20 s, and anything else sooner.
	pullLimit      = 2
	complaintLimit = 3
)

const systemPrograms = `(etcd|kube-apiserver|kube-controller-manager|kube-scheduler|kube-proxy|coredns)`

var (
	systemPod = regexp.MustCompile(`(?:pod="kube-system/|path="/etc/kubernetes/manifests/|UniqueName: \S+\) pod \\?")` + systemPrograms + `[-.]`)
	// errorValue matches the value of klog's err field.
	errorValue = regexp.MustCompile(`\berr="((?:[^"\\]|\\.)*)"`)
	pullFailed = regexp.MustCompile(`ErrImagePull|ErrImageNeverPull|InvalidImageName|failed to pull`)
	cannotRun  = regexp.MustCompile(`CreateContainerError|CreateContainerConfigError|RunContainerError|CreatePodSandboxError|hostPath type check failed|Could not process manifest file`)
	// backingOff repeats an earlier failure, and shows that it still holds.
	backingOff = regexp.MustCompile(`with (ImagePull|CrashLoop)BackOff`)
	// refusedNode is an API server's answer that no retry changes. "cannot create resource" only says that RBAC is not set up yet.
	refusedNode = regexp.MustCompile(`Unable to register node.*(is not allowed to|is invalid)`)
	// overloaded matches what a busy containerd answers.
	overloaded = regexp.MustCompile(`DeadlineExceeded|context canceled|failed to reserve|Unavailable`)
)

// journalLine is a line of the kubelet's journal.
type journalLine struct {
	time time.Time
	text string
}

// complaint is one failure that the kubelet has logged, perhaps many times.
type complaint struct {
	message     string
	count       int
	first, last time.Time
}

func (c *complaint) add(line journalLine) {
	if c.count++; c.count == 1 {
		c.first = line.time
	}
	c.last, c.message = line.time, line.text
	if match := errorValue.FindStringSubmatch(line.text); match != nil {
		c.message = match[1]
	} else if _, message, found := strings.Cut(line.text, "Error: "); found {
		c.message = message
	}
	// Each layer that passed the error on has quoted it again.
	c.message = strings.ReplaceAll(c.message, `\`, "")
}

func (c *complaint) holds(limit int, now time.Time) bool {
	return c.count >= limit && c.last.Sub(c.first) >= complaintSpan && now.Sub(c.last) <= complaintAge
}

// kubeletFault returns what the kubelet keeps failing to do: register its node, or start a
// system container. Such a container has never run, so it has no log of its own.
func (r report) kubeletFault(options Options) error {
	var registration complaint
	type podComplaints struct{ pull, run complaint }
	var programs []string
	pods := map[string]*podComplaints{}
	for _, line := range r.kubelet {
		if line.time.Before(options.Since) {
			continue
		}
		if refusedNode.MatchString(line.text) {
			registration.add(line)
		}
		match := systemPod.FindStringSubmatch(line.text)
		if match == nil || slices.Contains(r.running, match[1]) || options.skips(match[1]) {
			continue
		}
		program := match[1]
		if pods[program] == nil {
			programs, pods[program] = append(programs, program), &podComplaints{}
		}
		switch pod := pods[program]; {
		case backingOff.MatchString(line.text):
			pod.pull.last, pod.run.last = line.time, line.time
		case pullFailed.MatchString(line.text):
			pod.pull.add(line)
		// CoreDNS gets no sandbox until a network plugin is up, which may be the user's.
		case cannotRun.MatchString(line.text) && !overloaded.MatchString(line.text) && (program != "coredns" || !strings.Contains(line.text, "PodSandbox")):
			pod.run.add(line)
		}
	}
	for _, program := range programs {
		if pod := pods[program]; pod.pull.holds(pullLimit, r.now) {
			return fmt.Errorf("an image for %s cannot be pulled: %s", program, pod.pull.message)
		} else if pod.run.holds(complaintLimit, r.now) {
			return fmt.Errorf("the kubelet cannot start %s: %s", program, pod.run.message)
		}
	}
	if registration.holds(complaintLimit, r.now) {
		return fmt.Errorf("the kubelet cannot register its node: %s", registration.message)
	}
	return nil
}

// backsOffAgain reports whether the kubelet holds a container back for longer than after its first exit.
// By then it may have deleted the log of the earlier run.
func (r report) backsOffAgain(container string, since time.Time) bool {
	return slices.ContainsFunc(r.kubelet, func(line journalLine) bool {
		return !line.time.Before(since) && r.now.Sub(line.time) <= complaintAge && !strings.Contains(line.text, "back-off 10s") &&
			strings.Contains(line.text, "restarting failed container="+container+" ")
	})
}
