package diagnose

import (
	"encoding/json"
	"fmt"
	"path"
	"strconv"
	"strings"
	"time"
)

// report is the output of images/node/scripts/diagnose.
type report struct {
	disks []disk
	units []unit
	logs  []containerLog
	// now is the node's time.
	now time.Time
	// kubelet has the kubelet's complaints of pods and of registering.
	kubelet []journalLine
	// running names the containers of kube-system that run. It is nil if containerd did not say.
	running []string
	// k0s says that the node runs k0s.
	k0s bool
}

// disk is the file system of a folder that Kubernetes writes to.
type disk struct {
	folder                             string
	freeBytes, freeInodes, totalInodes uint64
}

// unit is a systemd service that has restarted.
type unit struct {
	name     string
	restarts int
	// started is when its program last started.
	started time.Time
	journal []string
}

// containerLog is the end of the output of one run of a container. The kubelet
// names the file POD/CONTAINER/RESTARTS.log, and keeps the last two.
type containerLog struct {
	folder   string
	restarts int
	lines    []string
}

func (l containerLog) container() string { return path.Base(l.folder) }

// parseReport skips any section whose title it does not understand.
func parseReport(output string) (r report) {
	for _, section := range strings.Split("\n"+output, "\n==> ")[1:] {
		title, body, _ := strings.Cut(section, "\n")
		var (
			d                     disk
			freeBlocks, blockSize uint64
			seconds               int64
			u                     unit
			log                   = containerLog{folder: path.Dir(title)}
		)
		if _, err := fmt.Sscanf(title, "disk %d %d %d %d <==", &freeBlocks, &blockSize, &d.freeInodes, &d.totalInodes); err == nil {
			d.folder, d.freeBytes = strings.TrimSpace(body), freeBlocks*blockSize
			r.disks = append(r.disks, d)
		} else if _, err := fmt.Sscanf(title, "unit %s %d %d <==", &u.name, &u.restarts, &seconds); err == nil {
			u.started, u.journal = time.Unix(seconds, 0), strings.Split(body, "\n")
			r.units = append(r.units, u)
		} else if _, err := fmt.Sscanf(title, "time %d <==", &seconds); err == nil {
			r.now = time.Unix(seconds, 0)
		} else if title == "kubelet <==" {
			r.kubelet = journalLines(body)
		} else if title == "k0s <==" {
			r.k0s = true
		} else if title == "running <==" {
			r.running = containerNames(body)
		} else if _, err := fmt.Sscanf(path.Base(title), "%d.log <==", &log.restarts); err == nil {
			log.lines = criMessages(body)
			r.logs = append(r.logs, log)
		}
	}
	return r
}

// journalLines reads lines of the form "SECONDS.FRACTION MESSAGE".
func journalLines(journal string) (lines []journalLine) {
	for line := range strings.SplitSeq(journal, "\n") {
		stamp, text, _ := strings.Cut(line, " ")
		if seconds, err := strconv.ParseFloat(stamp, 64); err == nil {
			lines = append(lines, journalLine{time.UnixMilli(int64(1000 * seconds)), text})
		}
	}
	return lines
}

// containerNames reads the JSON of `crictl ps`.
func containerNames(listing string) []string {
	var parsed struct {
		Containers []struct{ Metadata struct{ Name string } }
	}
	if json.Unmarshal([]byte(listing), &parsed) != nil {
		return nil
	}
	names := []string{}
	for _, container := range parsed.Containers {
		names = append(names, container.Metadata.Name)
	}
	return names
}

// criMessages returns the messages of a CRI log, whose lines are "TIME STREAM TAG MESSAGE".
// It skips other lines, such as a first one that the script's size limit has cut.
func criMessages(log string) (messages []string) {
	for line := range strings.SplitSeq(log, "\n") {
		if fields := strings.SplitN(line, " ", 4); len(fields) == 4 && (fields[1] == "stdout" || fields[1] == "stderr") {
			messages = append(messages, fields[3])
		}
	}
	return messages
}
