# The demo on Kubernetes, with the image of Containerfile and a ReadWriteMany claim named auricle. Jobs can't depend on
# each other, so start the second when the first is done:
#   kubectl apply -f kubernetes.yaml -l part=data && kubectl wait --for=condition=complete --timeout=1h job/auricle-data
#   kubectl apply -f kubernetes.yaml -l part=train
apiVersion: batch/v1
kind: Job
metadata: { name: auricle-data, labels: { part: data } }
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  template:
    spec:
      restartPolicy: Never
      volumes: [{ name: runs, persistentVolumeClaim: { claimName: auricle } }]
      containers:
        - name: featurize
          image: auricle
          volumeMounts: [{ name: runs, mountPath: /runs }]
          command: [featurize, --speech, demo/speech, --noise, demo/noise, --recipe, recipes/demo.toml,
                    --out, /runs/data, --shard, auto/4]
---
apiVersion: batch/v1
kind: Job
metadata: { name: auricle-train, labels: { part: train } }
spec:
  # An evicted pod gets TERM, saves and exits with 75. Its replacement resumes, and that counts as no failure.
  podFailurePolicy:
    rules: [{ action: Ignore, onExitCodes: { operator: In, values: [75] } }]
  template:
    spec:
      restartPolicy: Never
      terminationGracePeriodSeconds: 120
      volumes: [{ name: runs, persistentVolumeClaim: { claimName: auricle } }]
      initContainers:
        - name: finish
          image: auricle
          volumeMounts: [{ name: runs, mountPath: /runs }]
          command: [featurize, --finish, --out, /runs/data]
        - name: gan
          image: auricle
          volumeMounts: [{ name: runs, mountPath: /runs }]
          resources: { limits: { nvidia.com/gpu: 1 } }
          command: [train-gan, --data, /runs/data, --recipe, recipes/gpu.toml, --out, /runs/gan, --device, cuda]
      containers:
        - name: report
          image: auricle
          volumeMounts: [{ name: runs, mountPath: /runs }]
          command: [evaluate, models, --data, /runs/data, --model, /runs/gan, --recipe, recipes/demo.toml,
                    --out, /runs/report]
