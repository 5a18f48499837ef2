defaults: [shared/two_stage@_here_, _self_]
name: ctd_tloc
title: CTD+TLOC
learning_rate: 0.003
anchor_ratios: [0.5, 2, 4]
nms: polygon
tloc: true
dilated: false
vertex_beta: 0.05
