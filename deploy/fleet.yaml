# It needs the fleet's key:
#   openssl rand -base64 32 > fleet.key
#   kubectl create secret generic muster-key --from-file=fleet.key
apiVersion: agones.dev/v1
kind: Fleet
metadata:
  name: muster
spec:
  replicas: 4
  template:
    spec:
      ports:
        - name: game
          portPolicy: Dynamic
          containerPort: 5000
          protocol: UDP
      counters:
        seats:
          count: 0
          capacity: 10
      template:
        metadata:
          annotations:
            prometheus.io/scrape: "true"
            prometheus.io/port: "9100"
        spec:
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            fsGroup: 65532
          containers:
            - name: muster
              # Replace this with your registry's.
              image: muster-server:latest
              imagePullPolicy: IfNotPresent
              # No --json: a pod has no input, and with that flag its end stops the server.
              args:
                - serve
                - --agones
                - --bind=0.0.0.0:5000
                - --metrics=0.0.0.0:9100
                - --key-file=/keys/fleet.key
                - --state-dir=/state
                - --set=roster.max_players=10
              resources:
                requests:
                  cpu: 20m
                  memory: 16Mi
                limits:
                  memory: 128Mi
              volumeMounts:
                - name: key
                  mountPath: /keys
                  readOnly: true
                - name: state
                  mountPath: /state
          volumes:
            - name: key
              secret:
                secretName: muster-key
                defaultMode: 0440
            - name: state
              emptyDir: {}
