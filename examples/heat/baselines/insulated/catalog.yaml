cells: 48
seconds: 4.0
diffusivity: 0.02
edges: insulated
