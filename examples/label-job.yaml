# Labels /data/plan.parquet in 16 parts. When the Job is complete, merge them from any pod that has the volume:
#   gen-policy merge /data/output/plan-part-* --output /data/output/plan
apiVersion: batch/v1
kind: Job
metadata:
  name: gen-policy
spec:
  completionMode: Indexed
  completions: 16
  parallelism: 16
  backoffLimit: 32
  podFailurePolicy:
    rules:
      # An evicted pod resumes from its checkpoints, and does not count as a failure.
      - action: Ignore
        onPodConditions:
          - type: DisruptionTarget
            status: "True"
      # Bad input does not get better by trying again.
      - action: FailJob
        onExitCodes:
          operator: In
          values: [2]
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: label
          # Your own image; see Dockerfile beside this file.
          image: registry.example/gen-policy:0.3.0
          workingDir: /data
          # The number after auto/ must equal `completions`.
          command: ["gen-policy", "--input-plan", "plan.parquet", "--part", "auto/16"]
          resources:
            limits:
              cpu: "8"
              memory: 4Gi
          volumeMounts:
            - name: data
              mountPath: /data
      volumes:
        - name: data
          persistentVolumeClaim:
            # It must be ReadWriteMany.
            claimName: gen-policy-data
