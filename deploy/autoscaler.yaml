# Keeps a tenth of the fleet ready for new matches.
apiVersion: autoscaling.agones.dev/v1
kind: FleetAutoscaler
metadata:
  name: muster
spec:
  fleetName: muster
  policy:
    type: Buffer
    buffer:
      bufferSize: 10%
      minReplicas: 4
      maxReplicas: 100
