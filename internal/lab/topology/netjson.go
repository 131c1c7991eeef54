package topology

import (
	"cmp"
	"strconv"
	"strings"
)

// translateCost rewrites the fields of a NetJSON link as those of an edge list. A cost in a metric that says
// nothing of loss stays as it is, and so is warned of.
func (r *graphReader) translateCost(link object) {
	fields, metric := link.fields, strings.ToLower(r.metric)
	cost, err := strconv.ParseFloat(fields["cost"], 64)
	switch {
	case strings.HasPrefix(metric, "etx") && fields["cost"] != "":
		fields["etx"] = fields["cost"]
		// OLSR's LQ is of the packets that the source receives, and its NLQ of those that it sends.
		sent, received := cmp.Or(fields["nlq"], fields["neighbor_link_quality"]), cmp.Or(fields["lq"], fields["link_quality"])
		if sent != "" && received != "" && err == nil && cost < deadETX {
			fields["tq_a"], fields["tq_b"] = sent, received
		}
	case metric == "tq" && err == nil && cost >= 1:
		fields["quality"] = strconv.FormatFloat(1/cost, 'f', -1, 64)
		if !r.ignored["tq"] {
			r.ignored["tq"] = true
			r.notef(link.line, "a cost in TQ is read as batadv-vis writes it: 1 is a perfect link, and 2 loses half of the packets")
		}
	default:
		return
	}
	for _, name := range []string{"cost", "cost_text", "lq", "nlq", "link_quality", "neighbor_link_quality"} {
		delete(fields, name)
	}
}
