package vet

// after returns the sites that the driver may come to after any of from, without passing a barrier.
func after(from []site, barrier func(site) bool) map[site]bool {
	type visit struct {
		site
		// The frame was running at the start, so it may return to any caller. One that is entered
		// later returns to the call that entered it, and the walk goes on from there anyway.
		running bool
	}
	var visits orderedSet[visit]
	proceed := func(v visit) {
		switch in := v.instruction(); in.Op {
		case opJump:
			for _, next := range in.Next {
				visits.add(visit{site{v.frame, next}, v.running})
			}
		case opReturn:
			for i := 0; v.running && i < len(v.calledBy.items); i++ {
				caller := v.calledBy.items[i]
				visits.add(visit{site{caller.frame, caller.index + 1}, true})
			}
		default:
			for _, callee := range v.callees[v.index] {
				visits.add(visit{site{callee, 0}, false})
			}
			visits.add(visit{site{v.frame, v.index + 1}, v.running})
		}
	}
	for _, s := range from {
		proceed(visit{s, true})
	}
	reached := map[site]bool{}
	for i := 0; i < len(visits.items); i++ {
		if v := visits.items[i]; !barrier(v.site) {
			reached[v.site] = true
			proceed(v)
		}
	}
	return reached
}

// afterMain returns the sites that only the driver comes to, since executors stay in rdd.Main or rdd.Init.
func (fl *flow) afterMain() map[site]bool {
	var from []site
	for _, f := range fl.frames {
		for i, in := range f.Code {
			if !f.inTask() && (in.Effect.Operation == "Main" || in.Effect.Operation == "Init") {
				from = append(from, site{f, i})
			}
		}
	}
	var given []site
	for _, f := range fl.entries {
		if f.Drives {
			given = append(given, site{f, 0})
		}
	}
	late := after(append(from, given...), func(site) bool { return false })
	for _, s := range given {
		late[s] = true
	}
	return late
}
