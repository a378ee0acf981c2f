# kubectl create -f deploy/allocation.yaml -o yaml
# The reply's status has the gameServerName, address and port that the tickets need.
apiVersion: allocation.agones.dev/v1
kind: GameServerAllocation
spec:
  selectors:
    # Backfill: a running match with two seats free.
    - matchLabels:
        agones.dev/fleet: muster
      gameServerState: Allocated
      counters:
        seats:
          minAvailable: 2
    # Or else a new one.
    - matchLabels:
        agones.dev/fleet: muster
      gameServerState: Ready
  # Claims the seats at once, so that the next allocation cannot take them before the server has counted.
  counters:
    seats:
      action: Increment
      amount: 2
  metadata:
    annotations:
      # Change the end of the name for each allocation, so that none overwrites another.
      muster/seats-4f1c: '[{"key": "ada", "party": "duo"}, {"key": "bob", "party": "duo"}]'
